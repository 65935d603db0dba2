package terminal

import (
	"cmp"
	"fmt"

	"rollcall/domain/access"
	"rollcall/domain/fleet"
)

// User writes what someone can do, and what runs in their name.
func (t *Terminal) User(user access.User, duties fleet.Duties) {
	line := func(format string, values ...any) { fmt.Fprintln(t.out, Plain(fmt.Sprintf(format, values...))) }
	if user.Disabled {
		line("%s is disabled, and could otherwise:", user.Name)
	} else {
		line("%s can:", user.Name)
	}
	for _, sentence := range user.Abilities() {
		line("  %s", sentence)
	}
	for _, warning := range user.Warnings {
		line("%s", warning)
	}
	for _, duty := range duties.Schedules {
		line("Schedule %s of %s in %s. %s", duty.Schedule.Cron, duty.NodeSet, duty.Environment, cmp.Or(duty.Stopped, "It runs in their name."))
	}
	for _, repository := range duties.Repositories {
		line("Repository %s. %s", repository.Name, cmp.Or(repository.Error, "It syncs in their name."))
	}
}
