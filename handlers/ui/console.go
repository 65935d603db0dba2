package ui

import (
	"context"
	"net/http"
	"time"

	"github.com/a-h/templ"

	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/web"
)

func (h *handler) consoleTab(r *http.Request, machine *fleet.Machine) (templ.Component, error) {
	console, err := h.console(r.Context(), machine)
	return web.WholeConsole(console), err
}

// consolePanel is empty for those who may not read the console. A hypervisor that hangs does not hold up the page for long.
func (h *handler) consolePanel(r *http.Request, machine *fleet.Machine) templ.Component {
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
	defer cancel()
	console, err := h.console(ctx, machine)
	if err != nil {
		return templ.NopComponent
	}
	return web.ConsolePanel(machine, console)
}

func (h *handler) console(ctx context.Context, machine *fleet.Machine) (web.Console, error) {
	text, err := h.Fleet.Console(ctx, machine.Environment, machine.Name)
	if fault.Is(err, fault.Conflict) {
		return web.Console{Problem: err.Error()}, nil
	}
	return web.Console{Text: text}, err
}
