package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
	"rollcall/domain/value"
)

func runCommand() *cobra.Command {
	var texts, files []string
	intent := fleet.Intent{Kind: rollout.KindJob, Job: &rollout.Job{}}
	const short = "Run a job template; without arguments, list those that you can run"
	command, r := actionCommand("run [NODESET TEMPLATE]", short, 2, func(c *call, args []string) (_ string, _ fleet.Intent, err error) {
		if len(args) < 2 || args[1] == "" {
			return "", intent, fmt.Errorf("name a template, as in rollcall run %s restart; rollcall run lists them", args[0])
		}
		intent.Job.Template = args[1]
		intent.Job.Parameters, err = readParameters(texts, files, c.InOrStdin())
		return args[0], intent, errors.Join(err, c.refuseEmpty("limit"))
	})
	start := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 0 && len(texts)+len(files) == 0 && !r.wait {
			return r.connected(listRunnables)(command, args)
		}
		return start(command, args)
	}
	flags := command.Flags()
	flags.StringArrayVarP(&texts, "parameter", "p", nil, "NAME=VALUE; may be repeated")
	flags.StringArrayVar(&files, "parameter-file", nil, "NAME=FILE, or NAME=- for standard input, which keeps a password off the command line")
	flags.StringSliceVar(&intent.Limit, "limit", nil, "run only the machines that these Ansible patterns select")
	flags.BoolVar(&intent.Queue, "queue", false, "wait for its turn if the node set is busy")
	return command
}

// readParameters takes every value as text, and leaves the types to the server. Its errors quote none, since one may be a password.
func readParameters(texts, files []string, stdin io.Reader) (parameters value.Map, _ error) {
	for _, pair := range texts {
		name, text, isPair := strings.Cut(pair, "=")
		if !isPair {
			return nil, errors.New("--parameter takes NAME=VALUE; give one for each")
		}
		parameters.Set(name, value.String(text))
	}
	for _, pair := range files {
		name, path, isPair := strings.Cut(pair, "=")
		if !isPair {
			return nil, errors.New("--parameter-file takes NAME=FILE; give one for each")
		}
		read := os.ReadFile
		if path == "-" {
			read = func(string) ([]byte, error) { return io.ReadAll(stdin) }
		}
		content, err := read(path)
		if err != nil {
			return nil, fmt.Errorf("--parameter-file: %w", err)
		}
		text := strings.ReplaceAll(strings.TrimPrefix(string(content), "\ufeff"), "\r\n", "\n")
		parameters.Set(name, value.String(strings.TrimSuffix(text, "\n")))
	}
	return parameters, nil
}

func listRunnables(c *call, _ []string) error {
	if err := c.checkFormat("text", "json"); err != nil {
		return err
	}
	answer, err := client.Call[paging.Page[fleet.Runnable]](c.Context(), c.server, client.Get("", "runnable"))
	if err != nil {
		return err
	}
	if c.format == "json" {
		return printJSON(c.Command, answer)
	}
	rows := [][]string{{"ENVIRONMENT", "NODE SET", "TEMPLATE", "PARAMETERS"}}
	for _, one := range answer.Value.Items {
		var parameters []string
		for _, parameter := range one.Parameters {
			parameters = append(parameters, fmt.Sprintf("%s (%s)", parameter.Name, parameter.Takes()))
		}
		rows = append(rows, []string{one.Environment, one.NodeSet, one.Template, strings.Join(parameters, ", ")})
	}
	return c.out.Table(rows)
}
