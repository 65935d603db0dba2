package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/cmd/rollcall/terminal"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
)

func holdCommand() *cobra.Command {
	var hold struct {
		Reason string `json:"reason,omitempty"`
	}
	command := onHold("hold MACHINE", "Keep rollouts and jobs off a machine", http.MethodPut, &hold, "is on hold")
	command.Flags().StringVar(&hold.Reason, "reason", "", "why, for whoever finds it skipped")
	return command
}

func releaseCommand() *cobra.Command {
	return onHold("release MACHINE", "End a machine's hold", http.MethodDelete, nil, "is released")
}

// onHold returns a command that changes a machine's hold, and whose result is the machine.
func onHold(use, short, method string, body any, outcome string) *cobra.Command {
	var r remote
	command := r.simple(use, short, func(c *call, args []string) error {
		if _, err := send[struct{}](c, client.Send(method, c.environment, machinesList, args[0], "hold"), body); err != nil {
			return err
		}
		machine, err := client.Call[fleet.Machine](c.Context(), c.server, client.Get(c.environment, machinesList, args[0]))
		if err != nil {
			return err
		}
		return c.show(machine, func() { fmt.Fprintf(c.OutOrStdout(), "%s %s.\n", terminal.Plain(args[0]), outcome) })
	})
	command.Args, command.ValidArgsFunction = cobra.MatchAll(needsName("a machine"), cobra.MaximumNArgs(1)), r.completing(machinesList)
	r.addFlags(command, "text or json")
	r.addEnvironmentFlag(command)
	return command
}

func freezeCommand() *cobra.Command {
	var r remote
	var until string
	var freeze struct {
		Reason       string    `json:"reason"`
		Until        time.Time `json:"until,omitzero"`
		Environments []string  `json:"environments,omitempty"`
	}
	root := r.simple("freeze --reason TEXT", "Stop every rollout of the fleet, or of some environments, before its next batch", func(c *call, _ []string) (err error) {
		if c.Flags().Changed("until") {
			if freeze.Until, err = readEnd(until); err != nil {
				return err
			}
		}
		return c.changeFreeze(http.MethodPut, freeze, "")
	})
	root.Flags().StringVar(&freeze.Reason, "reason", "", "why, for whoever has to wait")
	root.Flags().StringVar(&until, "until", "", "when it ends by itself: a length such as 2h, or a time such as 2030-01-07T08:00:00Z")
	root.PersistentFlags().StringSliceVar(&freeze.Environments, "environments", nil, "only these, in place of the whole fleet")
	r.addFlags(root, "text or json")
	root.AddCommand(
		r.simple("lift", "End every freeze, or those of --environments", func(c *call, _ []string) error {
			if len(freeze.Environments) == 0 {
				return c.changeFreeze(http.MethodDelete, nil, "")
			}
			return c.changeFreeze(http.MethodDelete, nil, freeze.Environments...)
		}),
		r.simple("status", "Show what is frozen", func(c *call, _ []string) error { return c.showFreeze() }),
	)
	return root
}

func readEnd(text string) (time.Time, error) {
	if length, err := time.ParseDuration(text); err == nil {
		return time.Now().Add(length), nil
	}
	end, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return end, fmt.Errorf("--until cannot be %.40q; give a length such as 2h, or a time such as 2030-01-07T08:00:00Z", text)
	}
	return end, nil
}

// changeFreeze makes a request for each environment, of which "" is all.
func (c *call) changeFreeze(method string, body any, environments ...string) error {
	if err := c.refuseEmpty("environments"); err != nil {
		return err
	}
	for _, environment := range environments {
		if _, err := send[struct{}](c, client.Send(method, environment, "freeze"), body); err != nil {
			return err
		}
	}
	return c.showFreeze()
}

func (c *call) showFreeze() error {
	state, err := client.Call[struct {
		Freeze  *rollout.Freeze
		Freezes []*rollout.Freeze
	}](c.Context(), c.server, client.Get("", "freeze"))
	if err != nil {
		return err
	}
	return c.show(state, func() {
		c.out.Freeze(state.Value.Freeze)
		for i := 1; i < len(state.Value.Freezes); i++ {
			c.out.Freeze(state.Value.Freezes[i])
		}
	})
}
