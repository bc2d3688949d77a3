package redact

// FindsDeclared reports whether data holds a declared secret, in any spelling, or a piece of one.
// Unlike Finds it lets token shapes pass, as a test of a parser is full of them.
func (m *Masker) FindsDeclared(data []byte) bool {
	_, found := m.orDefault().declaredOnly().mask(data)
	return found
}
