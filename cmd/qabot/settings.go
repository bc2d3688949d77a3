package main

import (
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"qabot/heartbeat/project"
	"qabot/internal/forge"
	"qabot/internal/qa"
	"qabot/internal/redact"
	"qabot/runners/remote"
	"qabot/runners/workflow/agent"
)

// settings are the operator's. They come from the environment and never from
// the repository, whose writers must not be able to redirect the token.
type settings struct {
	giteaURL      string // empty in local mode
	token         string
	webhookSecret string
	passEnv       []string
	cacheLimit    int64  // in bytes; 0 is the default
	signingKey    string // a key, or the path of one
	trustedKeys   string // keys, or the path of a list
	temporal      remote.Server
}

// projectSettings are what every command gives to the packages of the heartbeat.
func (a *app) projectSettings() (project.Settings, error) {
	s, err := a.settings()
	settings := project.Settings{
		Root: a.dir, Token: s.token, Masker: redact.New(s.secrets()...), SigningKey: s.signingKey, TrustedKeys: s.trustedKeys,
		PassEnv: s.passEnv, CacheLimit: s.cacheLimit, DialWorkers: s.workers(),
	}
	if err == nil && s.giteaURL != "" {
		settings.Client, err = forge.New(forge.Options{URL: s.giteaURL, Token: s.token})
	}
	return settings, err
}

// settingsWithAgents is projectSettings for a command in which agents may play. flags are its --agent values.
func (a *app) settingsWithAgents(flags ...string) (project.Settings, error) {
	settings, err := a.projectSettings()
	if err == nil {
		settings.Agents, err = agent.ReadTeam(os.Environ(), flags)
	}
	return settings, err
}

// settings reads the environment, on first use.
func (a *app) settings() (settings, error) {
	if a.readSettings == nil {
		a.readSettings = sync.OnceValues(readSettings)
	}
	return a.readSettings()
}

func readSettings() (settings, error) {
	s := settings{
		giteaURL: strings.TrimRight(strings.TrimSpace(os.Getenv("QABOT_GITEA_URL")), "/"),
		passEnv: strings.FieldsFunc(os.Getenv("QABOT_PASS_ENV"), func(r rune) bool {
			return r == ',' || unicode.IsSpace(r)
		}),
	}
	var err error
	if s.temporal, err = readTemporal(); err != nil {
		return s, err
	}
	if s.cacheLimit, err = readCacheLimit(); err != nil {
		return s, err
	}
	for name, value := range map[string]*string{
		"QABOT_TOKEN":          &s.token,
		"QABOT_WEBHOOK_SECRET": &s.webhookSecret,
		"QABOT_SIGNING_KEY":    &s.signingKey,
		"QABOT_TRUSTED_KEYS":   &s.trustedKeys,
	} {
		if *value, err = secret(name); err != nil {
			return s, err
		}
	}
	return s, s.checkGitea()
}

func readCacheLimit() (int64, error) {
	const name, most = "QABOT_CACHE_GB", 1e6
	text := strings.TrimSpace(os.Getenv(name))
	if text == "" {
		return 0, nil
	}
	if size, err := strconv.ParseFloat(text, 64); err == nil && size >= 0 && size <= most {
		return max(1, int64(size*(1<<30))), nil
	}
	return 0, &qa.InputError{File: name, Cause: fmt.Sprintf("%q is not a size; write the gigabytes as a plain number, like 10 or 0.5", text)}
}

// secret reads NAME, or the file that NAME_FILE names.
func secret(name string) (string, error) {
	value, file := os.Getenv(name), os.Getenv(name+"_FILE")
	if file == "" {
		return strings.TrimSpace(value), nil
	}
	if value != "" {
		return "", &qa.InputError{File: name, Cause: fmt.Sprintf("%s_FILE is set too; unset one of them", name)}
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return "", &qa.InputError{File: name + "_FILE", Cause: fmt.Sprintf("%v; name a file that qabot can read", err)}
	}
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff")), nil
}

func (s settings) checkGitea() error {
	switch {
	case s.giteaURL == "" && s.token == "":
		return nil
	case s.giteaURL == "":
		return &qa.InputError{File: "QABOT_GITEA_URL", Cause: "unset, but QABOT_TOKEN is set; " +
			"set it to Gitea's address, or unset both to work locally"}
	case s.token == "":
		return &qa.InputError{File: "QABOT_TOKEN", Cause: "unset, but QABOT_GITEA_URL is set; " +
			"make a token under Settings > Applications in Gitea, or unset both to work locally"}
	}
	address, err := url.Parse(s.giteaURL)
	if err != nil || address.Host == "" || address.User != nil || (address.Scheme != "http" && address.Scheme != "https") {
		return &qa.InputError{File: "QABOT_GITEA_URL", Cause: "not a plain web address; " +
			"write it like https://gitea.example.com, with no password in it"}
	}
	return nil
}

// secrets are qabot's own, which are masked wherever they turn up.
func (s settings) secrets() []string { return []string{s.token, s.webhookSecret, s.temporal.APIKey} }
