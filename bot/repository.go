package bot

import (
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"qabot/heartbeat"
	"qabot/heartbeat/project"
	"qabot/internal/qa"
	"qabot/internal/workspace"
)

const (
	stateFile = "state.json"
	// maxUnacknowledged bounds the reactions that wait. The rest come when their commands are taken.
	maxUnacknowledged = 64
	// maxSideBySide bounds the tasks of one kind, so that many pull requests leave workspaces for commands.
	maxSideBySide = 4
)

// repository is one --repo, with a folder of its own.
type repository struct {
	server    *Server
	label     string // as the operator named it
	dir       string
	log       *slog.Logger
	queue     *queue
	scheduler *scheduler
	wake      chan struct{}
	heard     chan job // commands and pull requests that nobody has been told of yet

	workspaces            []*workspaceDir
	order                 *heartbeat.Order
	answerer              heartbeat.Answerer
	preparing, announcing sync.Mutex

	mu    sync.Mutex
	state state

	// config and latest are nil until the default branch has been read.
	config atomic.Pointer[workspace.Config]
	latest atomic.Pointer[project.Project]
	notes  atomic.Pointer[[]string] // of the last heartbeat, which the log does not repeat
}

// state is what the server must know of a repository before Gitea has answered.
type state struct {
	Format  int     `json:"format"`
	Code    place   `json:"code"`
	Tracker place   `json:"tracker"`
	Branch  string  `json:"branch,omitempty"`
	Me      qa.User `json:"me,omitzero"`
	// Tested is the commit at which the failing cases last ran.
	Tested qa.Commit `json:"tested,omitempty"`
	// Scheduled is when the last whole heartbeat began, as the records last said. It is nil until they are read.
	Scheduled *time.Time             `json:"scheduled,omitempty"`
	Branches  map[qa.Ref]branchState `json:"branches,omitempty"`
	// Tags are those that need no test, each with its commit. It is nil until `releases` is set.
	Tags map[qa.Ref]qa.Commit `json:"tags,omitzero"`
	// Subjects are the new ones that have had a run asked for, and that some cases have still not been tested on.
	Subjects map[qa.Environment]string `json:"subjects,omitempty"`
	// Writers are the ids of the users who could push when they last opened a pull request.
	Writers []int64 `json:"writers,omitempty"`
	Last    outcome `json:"last,omitzero"`
}

// outcome is how the last scheduled heartbeat went.
type outcome struct {
	Time     time.Time          `json:"time"`
	State    qa.RunState        `json:"state"`
	Verdicts map[qa.Verdict]int `json:"verdicts,omitempty"`
}

// place is a repository on Gitea. Only its id survives a rename.
type place struct {
	ID   int64  `json:"id"`
	Name string `json:"full_name"`
}

func (p place) is(other place) bool {
	if p.ID != 0 {
		return p.ID == other.ID
	}
	return strings.EqualFold(p.Name, other.Name)
}

var repoName = regexp.MustCompile(`^\w[\w.-]*/\.*[\w-][\w.-]*$`)

func checkNames(names []string) error {
	seen := map[string]bool{}
	for _, name := range names {
		switch {
		case !repoName.MatchString(name):
			return &qa.InputError{File: "--repo", Cause: fmt.Sprintf("%q is not a repository's name; write OWNER/NAME", name)}
		case seen[strings.ToLower(name)]:
			return &qa.InputError{File: "--repo", Cause: name + " is named twice; name it once"}
		}
		seen[strings.ToLower(name)] = true
	}
	return nil
}

func (s *Server) openRepositories() ([]*repository, error) {
	var repos []*repository
	for _, name := range s.options.Repos {
		r, err := s.openRepository(name)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(repos, func(other *repository) bool { return other.dir == r.dir }); i >= 0 {
			return nil, &qa.InputError{File: "--repo", Cause: fmt.Sprintf("%s and %s are one repository, renamed; name it once", repos[i].label, name)}
		}
		repos = append(repos, r)
	}
	return repos, nil
}

func (s *Server) openRepository(name string) (*repository, error) {
	r := &repository{
		server: s, label: name, log: s.options.Log.With("repo", name),
		scheduler: newScheduler(s.options.Poll, min(s.options.Jobs+1, maxSideBySide)), order: heartbeat.NewOrder(),
		wake: make(chan struct{}, 1), heard: make(chan job, maxUnacknowledged),
		state: state{Format: qa.Format, Code: place{Name: name}, Tracker: place{Name: name}},
	}
	for number := range maxWorkspaces {
		r.workspaces = append(r.workspaces, &workspaceDir{number: number + 1})
	}
	var err error
	if r.dir, err = s.folderOf(name); err != nil {
		return nil, err
	}
	if _, err = load(filepath.Join(r.dir, stateFile), &r.state, r.log); err != nil {
		return nil, err
	}
	r.queue, err = openQueue(filepath.Join(r.dir, "jobs"), r.log)
	return r, err
}

// folderOf finds a repository's folder, also when the operator has caught up with a rename.
func (s *Server) folderOf(name string) (string, error) {
	top := filepath.Join(s.options.Data, "repos")
	own := filepath.Join(top, filepath.FromSlash(strings.ToLower(name)))
	if _, err := os.Stat(own); err == nil {
		return own, nil
	}
	files, err := fs.Glob(os.DirFS(top), "*/*/"+stateFile)
	for _, file := range files {
		var stored state
		if _, err := load(filepath.Join(top, file), &stored, s.options.Log); err != nil {
			return "", err
		}
		if strings.EqualFold(stored.Code.Name, name) {
			return filepath.Dir(filepath.Join(top, file)), nil
		}
	}
	return own, err
}

func (r *repository) known() state {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state
}

// learn changes the state, and stores it if it differs.
func (r *repository) learn(change func(*state)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	next := r.state
	next.Writers, next.Last.Verdicts = slices.Clone(next.Writers), maps.Clone(next.Last.Verdicts)
	next.Branches = maps.Clone(next.Branches)
	if change(&next); reflect.DeepEqual(next, r.state) {
		return nil
	}
	r.state = next
	return store(filepath.Join(r.dir, stateFile), next)
}

// add stores a job, and tells the worker.
func (r *repository) add(j job) error {
	news, err := r.queue.add(j)
	switch {
	case !news || j.Kind == mirrorJob:
	case j.Kind == pushJob:
		r.scheduler.hurry()
	default:
		r.scheduler.hurry(j.group())
	}
	if news && (j.Comment.MayPush || j.Kind == pullJob) {
		trySend(r.heard, j)
	}
	trySend(r.wake, struct{}{})
	return err
}

// trySend sends a value unless that would mean waiting.
func trySend[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}
