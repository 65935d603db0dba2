package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"rollcall/cmd/rollcall/server"
	"rollcall/handlers/edge"
	"rollcall/store"
)

const defaultData = "rollcall-data"

// addDataFlags says where a server's data is. It also gives each flag of the command its ROLLCALL_* variable.
func addDataFlags(command *cobra.Command, config *server.Config, defaultFolder string) {
	command.Flags().StringVar(&config.Data, "data", defaultFolder, "the `folder` of the SQLite database, the key file and what playbooks keep")
	command.Flags().StringVar(&config.Database, "database", "", "the `URL` of a PostgreSQL database, to use in place of SQLite")
	command.PreRunE = func(command *cobra.Command, _ []string) (err error) {
		// These have no flag, since anyone can read a command line.
		config.Key, config.OIDC.ClientSecret = os.Getenv("ROLLCALL_KEY"), os.Getenv("ROLLCALL_OIDC_CLIENT_SECRET")
		config.SMTP.Password = os.Getenv("ROLLCALL_SMTP_PASSWORD")
		config.AdminToken, config.AdminPassword = os.Getenv("ROLLCALL_ADMIN_TOKEN"), os.Getenv("ROLLCALL_ADMIN_PASSWORD")
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			variable := "ROLLCALL_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
			if text := os.Getenv(variable); text != "" && !flag.Changed {
				if refusal := flag.Value.Set(text); refusal != nil {
					err = errors.Join(err, fmt.Errorf("%s: %w", variable, refusal))
				}
			}
		})
		return err
	}
}

func addServerFlags(command *cobra.Command, config *server.Config, defaultFolder string) {
	addDataFlags(command, config, defaultFolder)
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&config.Listen, "listen", "127.0.0.1:8080", "the `address` to listen on")
	flags.StringVar(&config.PublicURL, "public-url", "", "the `URL` at which people reach the server, for links and single sign-on")
	flags.StringVar(&config.TLSCertificate, "tls-cert", "", "a PEM `file` with the certificate chain, to serve HTTPS")
	flags.StringVar(&config.TLSKey, "tls-key", "", "a PEM `file` with that certificate's key")
	flags.StringSliceVar(&config.TrustedProxies, "trusted-proxy", nil, "the `addresses` or CIDR blocks whose X-Forwarded-For and -Proto are believed")
	flags.IntVar(&config.RateLimit, "rate-limit", 10_000, "the `requests` a second that one client may keep up; 0 for any number")
	flags.StringSliceVar(&config.AllowOutbound, "allow-outbound", nil, "the only `hosts`, *.domains and CIDR blocks that checks, webhooks, registries, image sources, Git and clouds may reach")
	flags.StringSliceVar(&config.GitPaths, "allow-git-path", nil, "the `folders` in which playbooks may name a Git repository")
	flags.StringSliceVar(&config.ImagePaths, "allow-image-path", nil, "the `folders` in which clouds may name an image source")
	flags.BoolVar(&config.Uncontained, "no-sandbox", false, "run Ansible without bubblewrap")
	flags.StringSliceVar(&config.SandboxFolders, "sandbox-share", nil, "further `folders` that every run of Ansible may read and write")
	flags.IntVar(&config.KeepLogDays, "keep-logs", 90, "the `days` for which the logs of rollouts are kept; 0 for ever")
	flags.IntVar(&config.KeepHistoryDays, "keep-history", 0, "the `days` for which rollouts, old versions and the audit log are kept; 0 for ever")
	flags.StringSliceVar(&config.Runs, "runs", nil, "the `sites` whose node sets this server rolls out, as their runsOn names them; default is those without one")
	flags.IntVar(&config.MaxRollouts, "max-rollouts", store.RolloutsAtOnce, "the `number` of rollouts, jobs and rehearsals that this server works on at once")
	flags.DurationVar(&config.ClaimTime, "takeover-after", 20*time.Second, "how long a server that died or stalled keeps its rollouts")
	flags.StringVar(&config.OIDC.Issuer, "oidc-issuer", "", "the `URL` of an OpenID Connect provider, for single sign-on")
	flags.StringVar(&config.OIDC.ClientID, "oidc-client-id", "", "Rollcall's `ID` at that provider")
	flags.StringVar(&config.OIDCGroups, "oidc-groups", "", "the `rights` of its groups, such as \"platform=admin;shop=viewer,operator:staging\"")
	flags.StringSliceVar(&config.OIDC.Scopes, "oidc-scopes", []string{"profile", "email", "groups"}, "the `scopes` to ask for besides openid; groups only if the provider lists it")
	flags.StringVar(&config.OIDC.NameClaim, "oidc-name-claim", "preferred_username", "the `claim` that holds the user name")
	flags.StringVar(&config.OIDC.GroupsClaim, "oidc-groups-claim", "groups", "the `claim` that holds the groups")
	flags.StringVar(&config.SMTP.Server, "smtp-server", "", "the `host:port` of a mail server, to tell people of approvals and failures")
	flags.StringVar(&config.SMTP.TLS, "smtp-tls", "starttls", "starttls, tls or none")
	flags.StringVar(&config.SMTP.User, "smtp-user", "", "the `name` to sign in with there, if it asks for one")
	flags.StringVar(&config.SMTP.From, "smtp-from", "", "the sender's `address`")
	flags.String("log-format", "text", "text or json")
	flags.String("log-level", "info", "debug, which logs every request, info, warn or error")
}

func newLogger(flags *pflag.FlagSet, to io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(flags.Lookup("log-level").Value.String())); err != nil {
		return nil, errors.New("--log-level is debug, info, warn or error")
	}
	switch options := (&slog.HandlerOptions{Level: level}); flags.Lookup("log-format").Value.String() {
	case "text":
		return slog.New(edge.WithRequestIDs(slog.NewTextHandler(to, options))), nil
	case "json":
		return slog.New(edge.WithRequestIDs(slog.NewJSONHandler(to, options))), nil
	}
	return nil, errors.New("--log-format is text or json")
}
