package history

import (
	"fmt"
	"hash/crc32"
	"strings"

	"qabot/internal/qa"
)

// A script may print a check only when it fails, and then its absence is a fix. But one that has
// passed under its name would be printed again, and then its absence is a removal.

// maxCheckBytes holds 500 names. It bounds a script whose names change with each run.
const maxCheckBytes = 500 * len("abcdef ")

func checkHash(id qa.TestID) string {
	return fmt.Sprintf("%06x ", crc32.ChecksumIEEE([]byte(id.Name))>>8)
}

// hasPassed reports whether the case's script has printed a pass under this name.
func (c *Case) hasPassed(check qa.TestID) bool {
	return c != nil && strings.Contains(c.Checks, checkHash(check))
}

func (c *Case) rememberChecks(result qa.Result) {
	if !result.Checks {
		return
	}
	for _, check := range result.Tests {
		if check.Verdict == qa.Pass && len(c.Checks) < maxCheckBytes && !c.hasPassed(check.TestID) {
			c.Checks += checkHash(check.TestID)
		}
	}
}
