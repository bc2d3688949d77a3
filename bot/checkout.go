package bot

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"qabot/heartbeat/project"
	"qabot/internal/forge"
	"qabot/internal/qa"
	"qabot/internal/source"
	"qabot/internal/tempdir"
	"qabot/internal/workspace"
	"qabot/runners/checkout"
	"qabot/templates"
)

// settings lay out the repository's folder. Cases can reach only their own checkout in it.
func (r *repository) settings() project.Settings {
	settings := r.server.options.Project
	settings.Repo, settings.Root = r.known().Code.Name, filepath.Join(r.dir, "workspace")
	settings.ServerDir, settings.Hide = r.dir, []string{r.server.options.Data}
	return settings
}

// prepare brings the workspace to the tip of the default branch, and returns that commit.
func (r *repository) prepare(ctx context.Context) (qa.Commit, error) {
	code, info, err := r.identify(ctx)
	if err != nil {
		return "", err
	}
	if info.Empty {
		return "", templates.Finding("served_repo_empty", templates.Values{"Repo": code.Name()})
	}
	tip, err := code.Tip(ctx, info.DefaultBranch)
	if err != nil || tip == r.checkedOut {
		return tip, err
	}
	r.checkedOut = ""
	if err = r.checkOut(ctx, code, tip); err == nil {
		err = r.readConfig(ctx)
	}
	if err == nil {
		r.checkedOut = tip
	}
	return tip, err
}

// identify learns what the repository is called now, and who qabot is.
func (r *repository) identify(ctx context.Context) (*forge.Repo, forge.Info, error) {
	s, gitea := r.known(), r.server.options.Project.Client
	code := gitea.Repo(s.Code.Name)
	info, err := code.Info(ctx)
	if name := movedTo(err); name != "" {
		r.log.Warn("the repository was renamed; qabot follows it", "to", name)
		code = gitea.Repo(name)
		info, err = code.Info(ctx)
	}
	if err != nil {
		return nil, info, err
	}
	if s.Code.ID != 0 && s.Code.ID != info.ID {
		return nil, info, templates.Finding("served_repo_replaced", templates.Values{"Repo": code.Name(), "Dir": r.dir})
	}
	me := s.Me
	if r.checkedOut == "" {
		if me, err = gitea.Me(ctx); err != nil {
			return nil, info, err
		}
	}
	return code, info, r.learn(func(s *state) {
		now := place{info.ID, code.Name()}
		if s.Tracker == s.Code {
			s.Tracker = now
		}
		s.Code, s.Branch, s.Me = now, info.DefaultBranch, me
	})
}

func movedTo(err error) string {
	if failure, ok := errors.AsType[*forge.Error](err); ok {
		return failure.MovedTo
	}
	return ""
}

func (r *repository) checkOut(ctx context.Context, code *forge.Repo, tip qa.Commit) error {
	settings := r.settings()
	options := settings.SourceOptions(code)
	if err := r.upgradeLayout(options.Dir); err != nil {
		return err
	}
	history, err := source.OpenClone(options)
	if err != nil {
		return err
	}
	defer history.Close()
	provider := checkout.New(checkout.Options{Dir: settings.CheckoutDir(), Limit: settings.CacheLimit, Source: history, Default: tip})
	return provider.WriteTo(ctx, tip, settings.Root, workspace.StateDir, workspace.IssueDocsDir)
}

// upgradeLayout removes the folders of an earlier release. It had the history in clone.git, and what it put in source.git builds on that.
func (r *repository) upgradeLayout(sourceDir string) error {
	from, to := filepath.Join(r.dir, "clone.git", "objects", "pack"), filepath.Join(sourceDir, "objects", "pack")
	packs, _ := os.ReadDir(from) // there are none, mostly
	for _, pack := range packs {
		err := cmp.Or(os.MkdirAll(to, 0o755), os.Link(filepath.Join(from, pack.Name()), filepath.Join(to, pack.Name())))
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	var err error
	for _, name := range []string{"clone.git", "cases", "cache"} {
		err = errors.Join(err, tempdir.RemoveAll(filepath.Join(r.dir, name)))
	}
	return err
}

// readConfig learns the schedule, and whose comments to hear.
func (r *repository) readConfig(ctx context.Context) error {
	config, err := workspace.LoadConfig(r.settings().Root)
	if err != nil {
		return err
	}
	r.config = &config
	code := r.known().Code
	tracker := place{code.ID, config.Tracker(code.Name)}
	if tracker != code {
		info, err := r.server.options.Project.Client.Repo(tracker.Name).Info(ctx)
		if err != nil {
			return err
		}
		if tracker.ID = info.ID; tracker.ID == code.ID {
			tracker = code
		}
	}
	return r.learn(func(s *state) { s.Tracker = tracker })
}
