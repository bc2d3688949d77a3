package issuesync_test

import (
	"testing"

	"qabot/internal/giteatest"
	"qabot/internal/qa"
	issuesync "qabot/sync"
)

// records is what the records would hold after the last sync.
func (d *desk) records() issuesync.Shared {
	d.t.Helper()
	data, err := d.snapshot.Shared().Marshal()
	check(d.t, err)
	shared, err := issuesync.ParseShared(data)
	check(d.t, err)
	return shared
}

func TestAnyMachineFindsTheSameCommandsFromTheSharedStateAlone(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	number := d.OpenIssue("title", "")
	d.Comment(number, "/qa approve") // from before the first sync
	d.sync()
	first := d.records()
	d.Comment(number, "only talk")
	answered, dismissed, waiting := d.Comment(number, "/qa rerun"), d.Comment(number, "/qa help"), d.Comment(number, "/qa status")
	d.sync()
	behind := d.snapshot
	equal(t, "the records are the same after comments", d.records().Equal(first), true)

	reply := d.As(d.Bot).Comment(number, issuesync.ReplyMarker(answered).Sign("done"))
	d.sync()
	d.snapshot = d.snapshot.Dismiss(dismissed)
	shared := d.records()
	d.DeleteComment(reply)
	giteatest.NextSecond()
	d.snapshot = issuesync.Snapshot{}
	d.sync()
	for name, own := range map[string]issuesync.Snapshot{"no": {}, "an old": behind, "a later first": d.snapshot} {
		d.snapshot = own.Adopt(shared)
		d.sync()
		equal(t, "pending with "+name+" snapshot", d.pending(), []qa.CommentID{waiting})
		equal(t, "the records are the same with "+name+" snapshot", d.records().Equal(shared), true)
	}

	d.snapshot = behind.Adopt(issuesync.Shared{})
	d.sync()
	equal(t, "pending for new records", d.pending(), nil)
}

func TestAnotherMachinesIssuesAreNeverOverlooked(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	marker := qa.Marker{Kind: "failure", Key: "k"}
	closed := d.As(d.Bot).OpenIssue("fixed", marker.Sign("text"))
	d.Close(closed)
	d.sync()
	shared, withIssue := d.records(), d.snapshot

	d.snapshot = issuesync.Snapshot{}.Adopt(shared)
	d.proxy.Break(giteatest.Rule{Path: "/issues$", Times: 1, Fault: giteatest.EmptyList()})
	d.sync()
	equal(t, "the marker after an empty list", d.snapshot.Threads[closed].Marker, marker)

	d.snapshot = withIssue.Adopt(shared)
	equal(t, "a full pass when the machines agree", d.sync().Full, false)
	shared.Filed = nil
	d.snapshot = withIssue.Adopt(shared)
	equal(t, "a full pass when the other saw it deleted", d.sync().Full, true)

	d.snapshot = withIssue.Lacking(func(string) bool { return true })
	equal(t, "mirrors that are written again", len(d.sync().Mirrors), 1)
}
