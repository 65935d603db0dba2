package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// actionCommand returns a command that, like rollout, prints a decision and carries it out. read gives its node set and intent.
func actionCommand(use, short string, mostArgs int, read func(*call, []string) (string, fleet.Intent, error)) (*cobra.Command, *rolloutCommands) {
	r := &rolloutCommands{}
	command := r.deciding(use, short, mostArgs, func(c *call, args []string) (rolloutAnswer, error) {
		set, intent, err := read(c, args)
		if err != nil {
			return rolloutAnswer{}, err
		}
		return r.carryOut(c, set, intent)
	})
	r.remote.addFlags(command, "text or json")
	r.addEnvironmentFlag(command)
	return command, r
}

func jobCommand() *cobra.Command {
	var extraVars []string
	intent := fleet.Intent{Kind: rollout.KindJob, Job: &rollout.Job{}}
	const short = "Run a playbook once, or with --check see what the node set's own would change"
	command, _ := actionCommand("job NODESET [PLAYBOOK]", short, 2, func(c *call, args []string) (_ string, _ fleet.Intent, err error) {
		if len(args) > 1 {
			intent.Job.Playbook = args[1]
		}
		intent.Job.ExtraVars, err = readExtraVars(extraVars)
		return args[0], intent, errors.Join(err, c.refuseEmpty("limit", "commit", "tags"))
	})
	flags := command.Flags()
	flags.BoolVar(&intent.Job.Check, "check", false, "run Ansible with --check and --diff")
	flags.BoolVar(&intent.Job.Probe, "probe", false, "only see which machines answer")
	flags.StringSliceVar(&intent.Job.Tags, "tags", nil, "run only the tasks with these tags")
	flags.StringArrayVarP(&extraVars, "extra-vars", "e", nil, "NAME=TEXT, a mapping in YAML or JSON, or @FILE; may be repeated")
	flags.StringSliceVar(&intent.Limit, "limit", nil, "run only the machines that these Ansible patterns select")
	flags.BoolVar(&intent.Queue, "queue", false, "wait for its turn if the node set is busy")
	addCommitFlags(command, &intent)
	return command
}

// readExtraVars lets a later value win, as Ansible does.
func readExtraVars(given []string) (vars value.Map, _ error) {
	var report fault.Report
	for _, text := range given {
		file := source.File{Name: "--extra-vars", Content: []byte(text)}
		name, content, isPair := strings.Cut(text, "=")
		switch {
		case strings.HasPrefix(text, "@"):
			content, err := os.ReadFile(text[1:])
			if err != nil {
				return nil, fmt.Errorf("--extra-vars: %w", err)
			}
			file = source.File{Name: text[1:], Content: content}
		case strings.HasPrefix(text, "{"):
		case !isPair || name == "" || strings.Contains(name, " ") || strings.Contains(content, " ") && strings.Contains(content, "="):
			return nil, fmt.Errorf("--extra-vars cannot be %.40q; give one NAME=TEXT for each, a mapping such as {port: 80}, or @FILE", text)
		default:
			vars.Set(name, value.String(content))
			continue
		}
		for _, tree := range source.Read(file, &report) {
			var more value.Map
			tree.Decode(&more, &report, source.Options{})
			for _, member := range more {
				vars.Set(member.Name, member.Value)
			}
		}
	}
	return vars, report.Err()
}

func correctDriftCommand() *cobra.Command {
	const short = "Give the machines that have drifted their live revision again"
	command, _ := actionCommand("correct-drift NODESET", short, 1, func(_ *call, args []string) (string, fleet.Intent, error) {
		return args[0], fleet.Intent{Kind: rollout.KindCorrection}, nil
	})
	return command
}

func scaleCommand() *cobra.Command {
	const short = "Save a pool's replicas, and add or remove VMs"
	command, _ := actionCommand("scale NODESET REPLICAS", short, 2, func(_ *call, args []string) (string, fleet.Intent, error) {
		replicas, err := strconv.Atoi(strings.Join(args[1:], ""))
		if err != nil {
			err = fmt.Errorf("say how many VMs the pool should have, as in rollcall scale %s 3", args[0])
		}
		return args[0], fleet.Intent{Kind: rollout.KindScale, Replicas: &replicas}, err
	})
	return command
}

func replaceCommand() *cobra.Command {
	command, r := actionCommand("replace MACHINE", "Replace one VM of a pool", 1, func(c *call, args []string) (string, fleet.Intent, error) {
		machine, err := client.Call[fleet.Machine](c.Context(), c.server, client.Get(c.environment, machinesList, args[0]))
		return machine.Value.NodeSet, fleet.Intent{Kind: rollout.KindReplace, Machine: args[0]}, err
	})
	command.Args, command.ValidArgsFunction = cobra.MatchAll(needsName("a VM"), cobra.MaximumNArgs(1)), r.completing(machinesList)
	return command
}
