package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"

	"rollcall/cmd/rollcall/client"
	"rollcall/cmd/rollcall/terminal"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
)

// connecting is the flags of connect.
type connecting struct {
	fleet.Connection
	gitKey, gitUser, authority, sshKey string
	vault                              input
	dryRun, yes                        bool
}

func connectCommand() *cobra.Command {
	var (
		r remote
		n connecting
	)
	command := r.simple("connect URL", "Follow an Ansible repository: its inventories, playbook and vault files", func(c *call, args []string) error {
		n.URL = args[0]
		return n.run(c, terminal.NewPrompt(c.InOrStdin(), c.ErrOrStderr()))
	})
	command.Args = cobra.ExactArgs(1)
	r.addFlags(command, "text or json")
	flags := command.Flags()
	flags.StringVar(&n.Name, "name", "", "the repository's name, if not the end of its URL")
	flags.StringVar(&n.Ref, "ref", "", "the branch to follow, if not the default one")
	flags.StringSliceVar(&n.Environments, "environment", nil, "the only environments to take")
	flags.StringVar(&n.Playbook, "playbook", "", "the path of the playbook that rollouts run, if not site.yml")
	flags.StringVar(&n.gitKey, "key", "", "a file with the private key, or for HTTPS the token, that reads the repository")
	flags.StringVar(&n.gitUser, "git-user", "", "the user name that goes with the token")
	flags.StringVar(&n.authority, "ca-file", "", "the certificate of a private authority, for HTTPS")
	flags.BoolVar(&n.SkipSubmodules, "skip-submodules", false, "leave the repository's submodules out")
	flags.StringVar(&n.sshKey, "ssh-key", "", "a file with the private key that signs in to the hosts")
	flags.StringVar(&n.User, "ssh-user", "", "who signs in to the hosts, if the repository does not say")
	flags.StringVar(&n.Git.Secret, "git-secret", "", "a saved Secret, in place of --key")
	flags.StringVar(&n.SSH.Secret, "ssh-secret", "", "a saved Secret, in place of --ssh-key")
	flags.StringVar(&n.Vault.Secret, "vault-secret", "", "a saved Secret, in place of --vault-password-file")
	flags.BoolVar(&n.SSH.None, "no-ssh-key", false, "the hosts need no key")
	flags.BoolVar(&n.Vault.None, "no-vault", false, "nothing that runs reads the vault files")
	n.vault.addVaultFlags(command)
	flags.BoolVar(&n.dryRun, "dry-run", false, "show the plan, and save nothing")
	flags.BoolVarP(&n.yes, "yes", "y", false, "save without asking, as it does anyway without a terminal")
	return command
}

// run takes a nil prompt where there is nobody to ask.
func (n *connecting) run(c *call, prompt *terminal.Prompt) error {
	proposal, err := n.propose(c, prompt)
	if err != nil {
		return err
	}
	plan := proposal.Value.Plan
	c.warn(plan.Warnings)
	if n.dryRun {
		return c.show(proposal, func() { c.out.Plan(plan, "Plan:") })
	}
	confirms := prompt != nil && !n.yes
	if confirms {
		c.log.Plan(plan, "Plan:")
		if answer, err := prompt.Line("Connect it? [y/N]"); err != nil || !strings.HasPrefix(strings.ToLower(answer), "y") {
			return cmp.Or(err, errors.New("nothing was saved"))
		}
	}
	request := client.Send(http.MethodPost, "", "connect")
	request.Header.Set("If-Match", plan.ID)
	saved, err := send[fleet.Proposal](c, request, n.Connection)
	if err != nil {
		return err
	}
	return c.show(saved, func() {
		if !confirms {
			c.out.Plan(saved.Value.Plan, "Saved")
		}
		c.offerFirstSteps(saved.Value)
	})
}

// propose has the repository read until nothing is missing.
func (n *connecting) propose(c *call, prompt *terminal.Prompt) (proposal client.Answer[fleet.Proposal], err error) {
	if err := n.takeGitKey(prompt); err != nil {
		return proposal, err
	}
	if err := n.takeSSHKey(prompt); err != nil {
		return proposal, err
	}
	for round := 0; ; round++ {
		proposal, err = send[fleet.Proposal](c, client.Send(http.MethodPost, "", "connect", "plan"), n.Connection)
		if err != nil {
			return proposal, err
		}
		if round == 0 {
			c.log.Layout(proposal.Value.Commit, proposal.Value.Layout)
		}
		if len(proposal.Value.Missing) == 0 {
			return proposal, nil
		}
		for _, need := range proposal.Value.Missing {
			err = errors.Join(err, n.supply(need, proposal.Value.Layout, prompt))
		}
		if err != nil {
			return proposal, err
		}
	}
}

func (n *connecting) supply(need fleet.Need, layout document.Layout, prompt *terminal.Prompt) (err error) {
	switch {
	case need == fleet.NeedsVaultPassword:
		return n.takeVaultPasswords(layout.VaultIDs, prompt)
	case need == fleet.NeedsPlaybook && prompt == nil:
		return errors.New("the repository has several playbooks; name the one that rollouts run with --playbook")
	case need == fleet.NeedsPlaybook:
		n.Playbook, err = prompt.Line("Path of the playbook that rollouts run:")
		return err
	case need == fleet.NeedsSSHKey && prompt != nil:
		n.sshKey, err = prompt.Line("File of the SSH key that signs in to the hosts, or nothing if they need none:")
		n.SSH.None = n.sshKey == ""
		return cmp.Or(err, n.takeSSHKey(prompt))
	}
	return errors.New("the hosts' SSH key is missing; give --ssh-key FILE, --ssh-secret NAME or --no-ssh-key")
}

func (n *connecting) takeGitKey(prompt *terminal.Prompt) error {
	key, passphrase, err := readKey(n.gitKey, prompt)
	n.Git.Values = fleet.GitCredentials(n.URL, key, n.gitUser, passphrase).Values
	if err != nil || n.authority == "" {
		return err
	}
	certificate, err := os.ReadFile(n.authority)
	n.Git.Values[document.GitAuthorityValue] = string(certificate)
	return err
}

func (n *connecting) takeSSHKey(prompt *terminal.Prompt) error {
	key, passphrase, err := readKey(n.sshKey, prompt)
	n.SSH.Values = map[string]string{document.PrivateKeyValue: key, document.PassphraseValue: passphrase}
	return err
}

// readKey returns nothing for no file. It asks for the passphrase of a key that has one.
func readKey(file string, prompt *terminal.Prompt) (key, passphrase string, _ error) {
	if file == "" {
		return "", "", nil
	}
	if rest, inHome := strings.CutPrefix(file, "~/"); inHome { // as typed at a prompt
		file = filepath.Join(os.Getenv("HOME"), rest)
	}
	content, err := os.ReadFile(file) //nolint:gosec // the user named it
	if err != nil {
		return "", "", fmt.Errorf("cannot read the key: %w", err)
	}
	_, unreadable := ssh.ParseRawPrivateKey(content)
	if _, isLocked := errors.AsType[*ssh.PassphraseMissingError](unreadable); !isLocked {
		return string(content), "", nil
	}
	if passphrase = os.Getenv("ROLLCALL_KEY_PASSPHRASE"); passphrase == "" && prompt != nil {
		passphrase, err = prompt.Password("Passphrase of " + file + ":")
	}
	if passphrase == "" && err == nil {
		err = fmt.Errorf("%s has a passphrase; put it in ROLLCALL_KEY_PASSPHRASE", file)
	}
	return string(content), passphrase, err
}

// takeVaultPasswords reads the files only now, so that a password in the environment goes to no repository without vault files.
func (n *connecting) takeVaultPasswords(ids []string, prompt *terminal.Prompt) (err error) {
	if n.Vault.Values, err = n.vault.passwordsByID(); err != nil || len(n.Vault.Values) > 0 {
		return err
	}
	if prompt == nil {
		return errors.New("the repository has vault files; give --vault-password-file FILE, --vault-id ID@FILE, --vault-secret NAME or --no-vault")
	}
	n.Vault.None = true
	for _, id := range ids {
		if n.Vault.Values[id], err = prompt.Password("Vault password (" + id + "):"); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) warn(warnings []string) {
	for _, warning := range warnings {
		c.PrintErrln("warning:", terminal.Plain(warning))
	}
}

func (c *call) offerFirstSteps(saved fleet.Proposal) {
	out := c.OutOrStdout()
	fmt.Fprintln(out, terminal.Plain("Connected "+saved.Name+". Rollcall now saves each commit to its branch."))
	for _, set := range saved.Plan.NodeSets {
		if len(set.Machines) == 0 || set.StartsRollout {
			continue
		}
		subject := terminal.Plain(set.Name + " --environment " + set.Environment)
		fmt.Fprintf(out, "\nTo see what a run would change:  rollcall rehearse %s\nIf the hosts are set up already: rollcall rollout baseline %[1]s\n", subject)
	}
}
