package state

import (
	"regexp"

	"qabot/internal/history"
	"qabot/internal/records"
	"qabot/internal/workspace"
	issuesync "qabot/sync"
	"qabot/wiki"
)

// Format 1 of the records carried the issues' mirrors and their whole snapshot, and quoted comments in its retrospectives.

// readSharedIssues returns what a chain says that all machines must agree on.
func readSharedIssues(chain *records.Chain) (issuesync.Shared, error) {
	data, err := readFile(chain, issuesync.SharedFile)
	if err != nil {
		return issuesync.Shared{}, err
	}
	if data != nil {
		return issuesync.ParseShared(data)
	}
	if data, err = readFile(chain, issuesync.SnapshotFile); err != nil {
		return issuesync.Shared{}, err
	}
	snapshot, err := issuesync.ParseSnapshot(data)
	return snapshot.Shared(), err
}

// dropMirrors returns the changes that leave a chain with the shared part of its snapshot alone. There are none after format 1.
func dropMirrors(chain *records.Chain) (map[string][]byte, error) {
	files := map[string][]byte{}
	if snapshot, err := readFile(chain, issuesync.SnapshotFile); snapshot == nil {
		return files, err
	}
	mirrors, err := chain.List(workspace.IssueDocsDir)
	if err != nil {
		return nil, err
	}
	for _, name := range append(mirrors, issuesync.SnapshotFile) {
		files[name] = nil
	}
	shared, err := readSharedIssues(chain)
	if err == nil {
		files[issuesync.SharedFile], err = shared.Marshal()
	}
	return files, err
}

// ForgetIssues takes what people wrote in issues out of the files that a chain carries, for a prune.
// The next heartbeat writes the status page anew.
func ForgetIssues(config workspace.Config) func(*records.Chain) (map[string][]byte, error) {
	return func(chain *records.Chain) (map[string][]byte, error) {
		files, err := dropMirrors(chain)
		if err != nil {
			return nil, err
		}
		memory, err := readMemory(chain)
		if err == nil && forgetRemarks(memory) {
			files[wiki.FileName(config.StatusPage)] = nil
			files[history.File], err = memory.Encode()
		}
		return files, err
	}
}

// quotedRemark is how a red hat ended, in either language.
var quotedRemark = regexp.MustCompile(`(?s) \S+ said: “.*|[^\s。]+ 表示：「.*`)

// forgetRemarks reports whether there were any.
func forgetRemarks(memory *history.Memory) (found bool) {
	forget := func(hats *history.Hats) {
		red := quotedRemark.ReplaceAllString(hats.Red, "")
		hats.Red, found = red, found || red != hats.Red
	}
	for _, fault := range memory.Faults {
		if fault.Retrospective != nil {
			forget(&fault.Retrospective.Hats)
		}
	}
	for _, proposal := range memory.Growth.Proposals {
		forget(&proposal.Hats)
	}
	return found
}
