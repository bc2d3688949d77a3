package server

import (
	"errors"
	"os"
	"path/filepath"
)

// gitHook runs before each of Gitea's own git hooks. Those start Gitea afresh, which is
// most of what a push costs, so the ones that would decide nothing are passed over.
const gitHook = `#!/bin/sh
name=${0##*/}
export GOGC=off # it ends before collecting would pay
[ "$GITEA_REPO_IS_WIKI" != true ] || exec cat >/dev/null
if [ -e "${0%/*}/unguarded/$GITEA_REPO_USER_NAME/$GITEA_REPO_NAME/$GITEA_PUSHER_NAME" ]; then
  [ "$name" != pre-receive ] || exec cat >/dev/null
  if [ "$name" = post-receive ]; then
    refs=$(cat)
    case $refs in
      *"
"*) ;;
      0000*) ;;
      *" refs/heads/qabot-records") exit ;;
    esac
    echo "$refs" | "$GIT_DIR/hooks/$name"
    exit
  fi
fi
exec "$GIT_DIR/hooks/$name" "$@"
`

// writeHooks leaves out the update hook, which only keeps people from pushing to refs/pull.
func writeHooks(dir string) error {
	err := os.Mkdir(filepath.Join(dir, "hooks"), 0o755)
	for _, name := range []string{"pre-receive", "post-receive", "proc-receive"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, "hooks", name), []byte(gitHook), 0o755))
	}
	return err
}

// SetUnguarded names the only accounts whose pushes to "owner/name" are not checked for write
// access and protected branches, and whose later pushes of records alone start no webhook and
// close no issue. That saves time where a test asks for none of these.
func (s *Server) SetUnguarded(repo string, writers ...Account) error {
	dir := filepath.Join(s.dir, "hooks", "unguarded", repo)
	err := os.RemoveAll(dir)
	for _, writer := range writers {
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, writer.Login), 0o755))
	}
	return err
}
