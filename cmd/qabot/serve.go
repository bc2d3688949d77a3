package main

import (
	"net"

	"github.com/spf13/cobra"

	"qabot/bot"
	"qabot/internal/forge"
	"qabot/internal/qa"
	"qabot/templates"
)

func serveCommand(a *app) *cobra.Command {
	var (
		options bot.Options
		listen  string
	)
	cmd := &cobra.Command{
		Use:   "serve --data DIR --repo OWNER/NAME...",
		Short: "Run as a bot: keep the schedule, answer /qa commands and check pull requests",
		Long: `Keeps a clone of each repository under --data. It runs a heartbeat when the
schedule says so, retests failing cases after a push, answers /qa commands and
checks pull requests. Cases are confined, and get only the variables that
QABOT_PASS_ENV lists.

It needs QABOT_GITEA_URL and QABOT_TOKEN. POST /webhook also needs
QABOT_WEBHOOK_SECRET; without it, qabot polls Gitea once a minute. GET /healthz
and GET /metrics need no password.

The log goes to standard error, as JSON lines with --json. SIGTERM stops the
server, and unfinished work continues at the next start.`,
		Example: `  qabot serve --data /var/lib/qabot --repo acme/firmware
  qabot serve --listen :8080 --data /var/lib/qabot --repo acme/firmware --repo acme/app`,
		RunE: func(cmd *cobra.Command, more []string) error {
			if cmd.Flags().Changed("jobs") && options.Jobs < 1 {
				return &qa.InputError{File: "--jobs", Cause: "must be at least 1"}
			}
			options.Repos = append(options.Repos, more...)
			return serve(a, cmd, options, listen)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&listen, "listen", "127.0.0.1:8080", "listen on `ADDR`; :8080 is every interface")
	flags.StringVar(&options.Data, "data", "", "keep clones, records and jobs in `DIR`")
	flags.StringSliceVar(&options.Repos, "repo", nil, "serve `OWNER/NAME`; give it once for each repository")
	flags.IntVar(&options.Jobs, "jobs", 0, "run at most `N` cases at once, in all repositories together (default: the number of cores)")
	_ = cmd.MarkFlagRequired("data")
	_ = cmd.MarkFlagRequired("repo")
	return cmd
}

func serve(a *app, cmd *cobra.Command, options bot.Options, listen string) error {
	options, err := serveOptions(a, options)
	if err != nil {
		return err
	}
	if _, _, err := net.SplitHostPort(listen); err != nil {
		return &qa.InputError{File: "--listen", Cause: err.Error() + "; write it like 127.0.0.1:8080"}
	}
	server, err := bot.Open(options)
	if err != nil {
		return err
	}
	defer func() { _ = server.Close() }()
	listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", listen)
	if err != nil {
		return templates.Finding("listen", templates.Values{"Err": err})
	}
	if a.json {
		if err := a.printJSON(map[string]string{"listen": listener.Addr().String()}); err != nil {
			return err
		}
	}
	return server.Serve(cmd.Context(), listener)
}

// serveOptions adds the operator's settings to the flags.
func serveOptions(a *app, options bot.Options) (bot.Options, error) {
	s, err := a.settings()
	switch {
	case err != nil:
		return options, err
	case s.giteaURL == "":
		return options, &qa.InputError{File: "QABOT_GITEA_URL", Cause: "unset; serve has no local mode, so set it and QABOT_TOKEN"}
	case options.Data == "":
		return options, &qa.InputError{File: "--data", Cause: "empty; name a folder that only qabot uses"}
	case len(options.Repos) == 0:
		return options, &qa.InputError{File: "--repo", Cause: "empty; write OWNER/NAME"}
	}
	options.Data, options.Secret = a.path(options.Data), s.webhookSecret
	options.Gitea = forge.Options{URL: s.giteaURL, Token: s.token}
	options.Log = a.logger()
	options.Project, err = a.settingsWithAgents()
	return options, err
}
