package templates

import "fmt"

// Size is a number of bytes as people read it, in any language.
func Size(bytes int64) string {
	switch size := float64(bytes); {
	case size >= 1e9:
		return fmt.Sprintf("%.1f GB", size/1e9)
	case size >= 1e6:
		return fmt.Sprintf("%.1f MB", size/1e6)
	}
	return fmt.Sprintf("%d KB", (bytes+999)/1000)
}
