package agent

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"qabot/internal/process"
	"qabot/templates"
)

// maxLoginFile is above any login or settings file. A larger one is read in place.
const maxLoginFile = 4 << 20

// logIn copies the operator's files from under the real home into a role's
// own, where the agent looks for them and may change them to no lasting
// effect. It returns the other paths, which the agent may read in place.
func (t Team) logIn(home string) (readable []string, err error) {
	realHome, _ := os.UserHomeDir()
	for _, path := range t.Files {
		resolved, err := filepath.EvalSymlinks(path)
		if err != nil {
			return nil, templates.Finding("agent_file", templates.Values{"File": path})
		}
		relative, err := filepath.Rel(realHome, path)
		data := readSmall(resolved)
		if err != nil || !filepath.IsLocal(relative) || data == nil {
			readable = append(readable, path)
			continue
		}
		target := filepath.Join(home, relative)
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return nil, err
		}
		info, err := os.Stat(resolved)
		if err != nil {
			return nil, err
		}
		if err := os.WriteFile(target, data, 0o600|info.Mode()&0o100); err != nil {
			return nil, err
		}
	}
	return readable, nil
}

var (
	secretName = regexp.MustCompile(`(?i)key|token|secret|password|credential`)
	// secretSetting finds a long value under such a name in JSON, TOML, YAML or a .env file.
	secretSetting = regexp.MustCompile(`(?i)(?:key|token|secret|password)["']?[ \t]*[:=][ \t]*["']?([\w.+/=~-]{20,})`)
)

// minSecret keeps a value such as the 4096 of MAX_TOKENS from being masked everywhere.
const minSecret = 8

// Secrets returns the keys among the agent's variables and files. The agent has
// them, but they must reach no log, patch or record.
func (t Team) Secrets() []string {
	var secrets []string
	for _, pair := range t.Env {
		if name, value, _ := strings.Cut(pair, "="); secretName.MatchString(name) && len(value) >= minSecret {
			secrets = append(secrets, value)
		}
	}
	for _, path := range t.Files {
		resolved, _ := filepath.EvalSymlinks(path)
		for _, match := range secretSetting.FindAllSubmatch(readSmall(resolved), -1) {
			// A name such as OPENROUTER_API_KEY_FOR_TESTS has no digit; a key nearly always has.
			if value := string(match[1]); strings.ContainsAny(value, "0123456789") {
				secrets = append(secrets, value)
			}
		}
	}
	return secrets
}

// programFiles returns what the agent's own program is made of: the files that
// its command names, or the package in which a preset is installed.
func (a Agent) programFiles(env []string) []string {
	var paths []string
	if a.backEnd == plain {
		for word := range strings.FieldsSeq(a.command) {
			word = strings.Trim(word, `"';`)
			if info, err := os.Stat(word); err == nil && filepath.IsAbs(word) && info.Mode().IsRegular() {
				paths = append(paths, word)
			}
		}
		return paths
	}
	program, err := process.LookPath(string(a.backEnd), "/", env)
	if err == nil {
		program, err = filepath.EvalSymlinks(program)
	}
	if err != nil {
		return nil
	}
	if before, _, ok := strings.Cut(program, "/node_modules/"); ok {
		return []string{before + "/node_modules"}
	}
	environment := filepath.Dir(filepath.Dir(program))
	if _, err := os.Stat(filepath.Join(environment, "pyvenv.cfg")); err == nil {
		return []string{environment}
	}
	return []string{program}
}
