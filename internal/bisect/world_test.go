package bisect

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"qabot/internal/filing"
	"qabot/internal/history"
	"qabot/internal/qa"
)

func id(n int) qa.Commit { return qa.Commit(strconv.Itoa(n)) }

func number(commit qa.Commit) int {
	n, _ := strconv.Atoi(string(commit))
	return n
}

// line is commits 1 to n on top of commit 0.
func line(n int, bugs ...bug) *repository {
	r := &repository{parents: [][]int{nil}, bugs: bugs}
	for i := range n {
		r.parents = append(r.parents, []int{i})
	}
	return r
}

func (r *repository) graph() *graph {
	commits, _ := r.Between(id(0), id(len(r.parents)-1))
	return newGraph(id(0), commits)
}

// The suite has so many tests, numbered from 0, in packages of packageSize.
const suiteSize, packageSize = 24, 6

// bug makes tests fail in the commits that have from and lack until. An unbuilt one breaks its test's whole package.
type bug struct {
	from, until int
	tests       []int
	unbuilt     bool
	message     string      // the default is one of its own
	shows       func() bool // the default is always
}

// repository is a Project in memory, with one case.
type repository struct {
	parents  [][]int
	bugs     []bug
	renames  map[int]int // the commit that renames a test
	removals map[int]int // the commit that deletes one
	isolates bool
	// runs counts them. Past a limit that is not 0, each is errLate.
	runs, limit int
	ancestors   map[int]map[int]bool
}

var errLate = errors.New("out of time")

func (r *repository) has(commit, ancestor int) bool {
	if r.ancestors == nil {
		r.ancestors = map[int]map[int]bool{}
	}
	if r.ancestors[ancestor] == nil {
		descendants := map[int]bool{ancestor: true}
		for c := ancestor + 1; c < len(r.parents); c++ {
			descendants[c] = slices.ContainsFunc(r.parents[c], func(parent int) bool { return descendants[parent] })
		}
		r.ancestors[ancestor] = descendants
	}
	return r.ancestors[ancestor][commit]
}

func (r *repository) present(commit int, b bug) bool {
	return r.has(commit, b.from) && (b.until == 0 || !r.has(commit, b.until))
}

// unbuilt is the bug that keeps a test's package from building, or -1.
func (r *repository) unbuilt(commit, test int) int {
	return slices.IndexFunc(r.bugs, func(b bug) bool {
		return b.unbuilt && b.tests[0]/packageSize == test/packageSize && r.present(commit, b)
	})
}

// breaks is the bug whose error a test shows, or -1.
func (r *repository) breaks(commit, test int) int {
	if i := r.unbuilt(commit, test); i >= 0 {
		return i
	}
	return slices.IndexFunc(r.bugs, func(b bug) bool { return !b.unbuilt && slices.Contains(b.tests, test) && r.present(commit, b) })
}

func (r *repository) shows(commit, i int) bool {
	return slices.ContainsFunc(r.bugs[i].tests, func(test int) bool { return r.breaks(commit, test) == i })
}

func (r *repository) name(commit, test int) qa.TestID {
	name := fmt.Sprint("Test", test)
	if at, renamed := r.renames[test]; renamed && r.has(commit, at) {
		name += "Renamed"
	}
	return qa.TestID{Suite: fmt.Sprint("package", test/packageSize), Name: name}
}

func (r *repository) result(commit int, only qa.TestID) qa.Result {
	result := qa.Result{Case: "unit", Verdict: qa.Pass, Attempts: 1}
	for n := range suiteSize {
		test, i := qa.Test{TestID: r.name(commit, n), Verdict: qa.Pass}, r.breaks(commit, n)
		if at, removed := r.removals[n]; (removed && r.has(commit, at)) || (!only.IsZero() && only != test.TestID) {
			continue
		}
		if i >= 0 && (r.bugs[i].shows == nil || r.bugs[i].shows()) {
			failure := qa.Failure{Test: test.TestID, Class: qa.ClassProduct, Message: r.bugs[i].message, Excerpt: "the output", Unbuilt: r.bugs[i].unbuilt}
			if failure.Message == "" {
				failure.Message = fmt.Sprintf("wrong in the way of bug%d at check%d", i, n)
			}
			if failure.Unbuilt {
				if failure.Test.Name, failure.Message = "", fmt.Sprint("undefined: bug", i); n%packageSize != 0 {
					continue
				}
			}
			failure.Signatures = []qa.Signature{qa.Signature(fmt.Sprintf("v1-%x", failure.Test.Name+failure.Message))}
			test.TestID, test.Verdict, result.Verdict, result.Failures = failure.Test, qa.Fail, qa.Fail, append(result.Failures, failure)
		}
		result.Tests = append(result.Tests, test)
	}
	if result.Counts = qa.Count(result.Tests); len(result.Tests) == 0 {
		result.Verdict = qa.Blocked
	}
	return result
}

func (r *repository) Run(job Job) (qa.Result, error) {
	if r.limit != 0 && r.runs >= r.limit {
		return qa.Result{}, errLate
	}
	r.runs++
	if job.Revert != "" {
		defer func(all []bug) { r.bugs = all }(r.bugs)
		r.bugs = slices.Clone(r.bugs)
		for i, b := range r.bugs {
			if id(b.from) == job.Revert {
				r.bugs[i].until = b.from
			}
		}
	}
	return r.result(number(job.Commit), job.Only), nil
}

func (r *repository) Edits(commit qa.Commit) ([]Edit, error) {
	source := func(commit int) (text string) {
		for n := range suiteSize {
			if at, removed := r.removals[n]; !removed || !r.has(commit, at) {
				text += fmt.Sprintf("func %s() {\n\tcheck(%d)\n}\n", r.name(commit, n).Name, n)
			}
		}
		return text
	}
	product := func(commit int) (text string) {
		for i, b := range r.bugs {
			if r.present(commit, b) {
				text += fmt.Sprintf("bug%d()\n", i)
			}
		}
		return text
	}
	parent := r.parents[number(commit)][0]
	return []Edit{{source(parent), source(number(commit))}, {product(parent), product(number(commit))}}, nil
}

func (r *repository) Between(good, bad qa.Commit) ([]Commit, error) {
	var commits []Commit
	for c, parents := range r.parents {
		if r.has(number(bad), c) && !r.has(number(good), c) {
			commits = append(commits, Commit{ID: id(c)})
			if slices.ContainsFunc(r.bugs, func(b bug) bool { return c == b.from || c == b.until }) {
				commits[len(commits)-1].Files = []string{"product.go"}
			}
			for _, parent := range parents {
				commits[len(commits)-1].Parents = append(commits[len(commits)-1].Parents, id(parent))
			}
		}
	}
	return commits, nil
}

func (r *repository) Ancestor(qa.Commit, int) (qa.Commit, error)       { return id(0), nil }
func (r *repository) CasesDiffer(qa.Instance, qa.Commit) (bool, error) { return false, nil }
func (r *repository) CanIsolate(qa.CaseID) bool                        { return r.isolates }

// world runs heartbeats on a repository, and files into a tracker in memory.
type world struct {
	t       *testing.T
	repo    *repository
	memory  *history.Memory
	threads map[qa.IssueNumber]qa.Thread
	issues  []issue
}

// issue is what people were told, with the heartbeats as their commits.
type issue struct {
	opened, closed, mend int
	suspects             []int
	tests                int
	comments             []filing.Kind
}

func newWorld(t *testing.T, repo *repository) *world {
	memory, _ := history.Decode(nil)
	memory.Tracker = 1
	return &world{t: t, repo: repo, memory: memory, threads: map[qa.IssueNumber]qa.Thread{}}
}

func (w *world) beat(commits ...int) {
	for _, commit := range commits {
		seq := w.memory.LastRun().Seq + 1
		run := history.Run{ID: qa.RunID(fmt.Sprint("run", seq)), Commit: id(commit), Time: time.Unix(int64(seq)*60, 0)}
		inventory, results := []qa.Case{{ID: "unit", Status: qa.Active}}, []qa.Result{w.repo.result(commit, qa.TestID{})}
		w.memory.Apply(run, history.News{Inventory: inventory, Results: results, Threads: w.threads})
		w.search(run.ID, results)
		w.file(commit, filing.Facts{Memory: w.memory, Inventory: inventory, Threads: w.threads, Now: run.Time, Unwritten: true})
		stored, err := w.memory.Encode()
		if err == nil {
			w.memory, err = history.Decode(stored)
		}
		if err != nil {
			w.t.Fatal(err)
		}
	}
}

func (w *world) search(run qa.RunID, results []qa.Result) {
	for _, fault := range slices.Clone(w.memory.Faults) {
		endings, _ := Endings(w.repo, w.memory, fault, results)
		for _, ending := range endings {
			w.memory.End(ending)
		}
	}
	for _, fault := range slices.Clone(w.memory.Faults) {
		searches := fault.Searches
		if fault.Since.Run == run {
			searches = Begin(fault, func(qa.CaseID) bool { return true })
		}
		if len(searches) > 0 {
			findings, _ := Culprits(w.repo, w.memory, fault, searches)
			w.memory.Conclude(history.Conclusion{Fault: fault.Key, Since: fault.Since.Run, Findings: findings, Untold: fault.Since.Run != run}, results, w.threads)
		}
	}
}

func (w *world) file(commit int, facts filing.Facts) {
	plan := filing.Decide(facts)
	plan.Remember(w.memory)
	for _, action := range plan.Actions {
		n := action.Issue
		if n == 0 {
			w.issues = append(w.issues, issue{opened: commit})
			n = qa.IssueNumber(len(w.issues))
			w.threads[n] = qa.Thread{Number: n, Marker: action.Marker}
		}
		told, thread := &w.issues[n-1], w.threads[n]
		if action.Issue != 0 {
			told.comments, thread.Notes = append(told.comments, action.Kind), append(thread.Notes, qa.Note{Marker: action.Marker})
		}
		if action.Kind == filing.OpenFailure || action.Kind == filing.Culprit {
			told.suspects, told.tests = nil, len(action.Fault.Shown())
			for _, suspect := range action.Fault.Culprit.Suspects {
				told.suspects = append(told.suspects, number(suspect.Commit))
			}
		}
		if action.Kind == filing.Fixed {
			told.mend = number(action.Fault.Fix.FirstBad())
		}
		if action.State != filing.Keep {
			if thread.Closed, thread.ClosedAt, told.closed = action.State == filing.Close, facts.Now, 0; thread.Closed {
				told.closed = commit
			}
		}
		w.threads[n] = thread
		action.Done(w.memory, n)
	}
	w.memory.NoteClosings(w.threads)
}
