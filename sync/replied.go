package issuesync

import "qabot/internal/qa"

// Replied returns a test of whether a comment's reply is among these comments.
func Replied(comments []qa.Comment, bot qa.User) func(qa.CommentID) bool {
	markers := map[qa.Marker]bool{}
	for _, comment := range comments {
		if comment.Author.ID == bot.ID {
			markers[qa.FindMarker(comment.Body)] = true
		}
	}
	return func(id qa.CommentID) bool { return markers[ReplyMarker(id)] }
}
