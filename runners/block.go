package runners

import (
	"fmt"

	"qabot/internal/qa"
)

// Block returns the attempt at a job whose checkout is not whole. output is that of the step that failed.
func (l *Local) Block(job qa.Job, reason, output string) qa.Attempt {
	attempt := qa.Attempt{Job: job, Obstacle: environment("%s", oneLine(l.mask(reason))), Output: l.mask(output)}
	log := fmt.Sprintf("%s[qabot: blocked: %s]\n", attempt.Output, l.mask(reason))
	attempt.Evidence = []qa.Evidence{{Name: fmt.Sprintf(logFormat, job.Attempt), Data: []byte(log)}}
	return attempt
}
