package pools

import (
	"fmt"

	"rollcall/domain/document"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

// VMName returns what a machine of a pool is called in its cloud, where environments may share a folder.
func VMName(set document.Key, machine string) string {
	if set.Environment == document.DefaultEnvironment {
		return machine
	}
	return machine + "." + set.Environment
}

// NameProblem says why the provider would refuse the name of the VM that a move builds, or is "".
func NameProblem(set document.Key, wanted *machineclass.Pool, move pool.Move) string {
	zone := wanted.In(move.Zone)
	if zone == nil || move.Successor == "" {
		return ""
	}
	name, traits := VMName(set, move.Successor), zone.Class.Provider.Traits()
	if traits.LongestName == 0 || len(name) <= traits.LongestName {
		return ""
	}
	return fmt.Sprintf("the VM %s would have a name of %d characters, and %s allows %d; shorten the name of the node set, the zone or the environment",
		name, len(name), traits.Title, traits.LongestName)
}
