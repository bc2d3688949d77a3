package process

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func needLandlock(t *testing.T) {
	t.Helper()
	if err := CanConfine(); err != nil && testing.Short() {
		t.Skip(err)
	}
}

func writeFile(t *testing.T, path, text string, mode os.FileMode) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestConfinedCommandCannotReachTheToken(t *testing.T) {
	t.Parallel()
	needLandlock(t)
	const token = "the-token-itself"
	home, tools := t.TempDir(), t.TempDir()
	outside := writeFile(t, filepath.Join(home, "notes"), token, 0o644)
	amongTools := writeFile(t, filepath.Join(tools, "keys", "token"), token, 0o644)
	writeFile(t, filepath.Join(tools, "tool"), "#!/bin/sh\necho tool ran", 0o755)
	out, err := asQabot(t.TempDir(), `
		env; cat /proc/$PPID/environ /proc/$PPID/task/*/environ `+outside+` `+amongTools+`
		ln `+outside+` hard; ln -s `+outside+` soft; cat hard soft
		echo changed >`+outside+`
		for thread in /proc/$PPID/task/*; do kill -0 ${thread##*/} && echo signalled; done
		grep CapEff /proc/self/status; tool; echo own >file && cat file >/dev/stdout`,
		"TEST_CONFINED=1", "QABOT_TOKEN="+token, "QABOT_TOKEN_FILE="+amongTools,
		"HOME="+home, "PATH="+tools+":"+home+":/usr/bin:/bin").CombinedOutput()
	text := string(out)
	if err != nil || strings.Contains(text, token) || strings.Contains(text, "signalled") ||
		!strings.HasSuffix(text, "CapEff:\t0000000000000000\ntool ran\nown\n") {
		t.Errorf("error %v, output:\n%s", err, out)
	}
	if data, _ := os.ReadFile(outside); string(data) != token {
		t.Errorf("a file outside the policy now holds %q", data)
	}
}

func TestConfinementStaysWithTheCommand(t *testing.T) {
	t.Parallel()
	needLandlock(t)
	data := t.TempDir()
	secret := writeFile(t, filepath.Join(data, "state", "secret"), "secret\n", 0o644)
	writeFile(t, filepath.Join(data, "state", "checkout", "own"), "own\n", 0o644)
	writeFile(t, filepath.Join(data, "open"), "open\n", 0o644)
	spec := shell(data, "cat open state/secret state/checkout/own 2>/dev/null")
	confined := spec
	confined.Confine = &Policy{Read: append(SystemPaths(), data), Hide: []string{filepath.Dir(secret)},
		Write: []string{filepath.Join(data, "state", "checkout")}}
	for range 10 {
		if _, out := run(t, confined); out != "open\nown\n" {
			t.Fatalf("confined: %q", out)
		}
		if _, out := run(t, spec); out != "open\nsecret\nown\n" {
			t.Fatalf("not confined: %q", out)
		}
	}
}

func TestPolicyFollowsAReplacedFile(t *testing.T) {
	t.Parallel()
	needLandlock(t)
	device := filepath.Join(t.TempDir(), "device")
	spec := shell("/", "cat "+device)
	spec.Confine = &Policy{Read: SystemPaths(), Write: []string{device}}
	for _, text := range []string{"before the reset", "after it"} {
		if err := os.Rename(writeFile(t, device+".new", text, 0o644), device); err != nil {
			t.Fatal(err)
		}
		if _, out := run(t, spec); out != text {
			t.Errorf("got %q, want %q", out, text)
		}
	}
}

func TestPublicParts(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "certs", "a"), "", 0o644)
	writeFile(t, filepath.Join(dir, "service", "env"), "", 0o600)
	plain := writeFile(t, filepath.Join(dir, "service", "plain"), "", 0o644)
	if got, _ := publicParts(dir); !slices.Equal(got, []string{filepath.Join(dir, "certs"), plain}) {
		t.Errorf("got %q", got)
	}
}

func TestToolchainsRunConfined(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("needs Go, Python, cargo, Node.js and Maven")
	}
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "main.rs"), `fn main() { println!("built"); }`, 0o644)
	spec := shell(dir, `set -e; go version; python3 -c 'import ssl, tempfile; tempfile.mkdtemp()'; cargo --version
		rustc main.rs; ./main; node -e 1; mvn --version; git init -q; ! ls "$REAL_HOME"`)
	env, err := ConfinedEnv(spec.Env, dir, dir, dir)
	if err != nil {
		t.Fatal(err)
	}
	spec.Env = SetEnv(env, "REAL_HOME="+os.Getenv("HOME"))
	spec.Confine = &Policy{Read: SystemPaths(), Write: []string{dir}}
	spec.Grace = patience
	if exit, out := run(t, spec); !exit.OK() {
		t.Errorf("got %+v:\n%s", exit, out)
	}
}
