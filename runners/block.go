package runners

import (
	"fmt"

	"qabot/internal/qa"
	"qabot/templates"
)

// Block returns the attempt at a job whose checkout is not whole, for the reason
// that the template "block.NAME" gives. output is that of the step that failed.
func (l *Local) Block(job qa.Job, name string, v templates.Values, output string) qa.Attempt {
	attempt := qa.Attempt{Job: job, Obstacle: wordingOf(job).environment(name, v), Output: l.mask(output)}
	attempt.Obstacle.Reason = l.mask(attempt.Obstacle.Reason)
	log := fmt.Sprintf("%s[qabot: blocked: %s]\n", attempt.Output, attempt.Obstacle.Reason)
	attempt.Evidence = []qa.Evidence{{Name: fmt.Sprintf(logFormat, job.Attempt), Data: []byte(log)}}
	return attempt
}
