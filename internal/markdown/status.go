package markdown

// StatusLine is text as a commit status can show it.
func StatusLine(text string) string {
	const most = 250
	return Clip(Line(text), most)
}
