package source

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"

	"qabot/internal/git"
)

// checkoutObjects reads the user's objects, through one git process or with go-git.
type checkoutObjects struct {
	checkout *Checkout
	// mayFetch lets git fill a partial clone as it would for any command, where qabot cannot fetch for itself.
	mayFetch bool

	mu      sync.Mutex
	stored  *storedObjects
	cmd     *exec.Cmd
	request io.WriteCloser
	reply   *bufio.Reader
}

func (o *checkoutObjects) Read(hash git.Hash) (git.Object, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, byLibrary := o.checkout.reader.(libraryReader); byLibrary {
		return o.readStored(hash)
	}
	if o.cmd == nil {
		if err := o.start(); err != nil {
			return git.Object{}, o.checkout.unreadable(err)
		}
	}
	object, err := o.ask(hash)
	if err != nil { // git gives up on an object that a partial clone lacks
		o.stop()
	}
	if err != nil || object.Type == plumbing.InvalidObject {
		return git.Object{}, fmt.Errorf("object %s: %w", hash, ErrMissing)
	}
	return object, nil
}

func (o *checkoutObjects) readStored(hash git.Hash) (git.Object, error) {
	if o.stored != nil {
		if object, err := o.stored.Read(hash); err == nil {
			return object, nil
		}
	}
	o.stored = &storedObjects{o.checkout.storage()} // `git gc` may have moved it
	return o.stored.Read(hash)
}

func (o *checkoutObjects) start() (err error) {
	cmd := o.checkout.git("cat-file", "--batch")
	if !o.mayFetch {
		cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	}
	if o.request, err = cmd.StdinPipe(); err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	o.cmd, o.reply = cmd, bufio.NewReader(out)
	return nil
}

// ask returns the zero Object for one that git says is missing.
func (o *checkoutObjects) ask(hash git.Hash) (object git.Object, err error) {
	if _, err := fmt.Fprintln(o.request, hash); err != nil {
		return object, err
	}
	header, err := o.reply.ReadString('\n')
	if err != nil || header == hash.String()+" missing\n" {
		return object, err
	}
	var name, kind string
	var size int
	if _, err := fmt.Sscan(header, &name, &kind, &size); err != nil {
		return object, err
	}
	data := make([]byte, size+1)
	if _, err := io.ReadFull(o.reply, data); err != nil {
		return object, err
	}
	object.Data = data[:size]
	object.Type, err = plumbing.ParseObjectType(kind)
	return object, err
}

func (o *checkoutObjects) stop() {
	if o.cmd != nil {
		_ = o.request.Close()
		_ = o.cmd.Process.Kill()
		_ = o.cmd.Wait()
		o.cmd = nil
	}
}

func (o *checkoutObjects) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stop()
}
