package ui

import (
	"errors"
	"net/http"
	"strings"

	"github.com/a-h/templ"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/web"
)

func (h *handler) connectPage(r *http.Request) (templ.Component, error) {
	secrets, err := h.Fleet.Catalogue(r.Context(), document.KindSecret, "", paging.Request{Limit: mostSuggestions})
	var usable []string
	for _, secret := range secrets.Items {
		if access.RequireSecret(r.Context(), secret.Key.Name) == nil {
			usable = append(usable, secret.Key.Name)
		}
	}
	return web.ConnectPage(usable), err
}

func connectionOf(r *http.Request) (fleet.Connection, error) {
	field := func(name string) string { return strings.TrimSpace(r.PostFormValue(name)) }
	asked := fleet.Connection{URL: field("url"), Ref: field("ref"), Name: field("name"), User: field("sshUser")}
	asked.Git = fleet.GitCredentials(asked.URL, r.PostFormValue("gitKey"), field("gitUser"), r.PostFormValue("gitPassphrase"))
	asked.Git.Secret, asked.Git.Values[document.GitAuthorityValue] = field("gitSecret"), field("gitAuthority")
	asked.SkipSubmodules = r.PostForm.Has("skipSubmodules")
	asked.SSH = fleet.Credentials{Secret: field("sshSecret"), None: r.PostForm.Has("noKey"), Values: map[string]string{
		document.PrivateKeyValue: r.PostFormValue("sshKey"), document.PassphraseValue: r.PostFormValue("sshPassphrase"),
	}}
	asked.Vault = fleet.Credentials{Secret: field("vaultSecret"), None: r.PostForm.Has("noVault"), Values: map[string]string{}}
	for name := range r.PostForm {
		if id, isPassword := strings.CutPrefix(name, web.VaultField("")); isPassword {
			asked.Vault.Values[id] = field(name)
		}
	}
	// What was chosen in one repository says nothing of another.
	if r.PostFormValue("chosenAt") != asked.URL+" "+asked.Ref {
		return asked, nil
	}
	asked.Playbook, asked.Environments = field("playbook"), r.PostForm["take"]
	if len(asked.Environments) == 0 {
		return asked, fault.New(fault.Invalid, "No environment is chosen; tick at least one.")
	}
	return asked, nil
}

func (h *handler) findings(r *http.Request, again string) (templ.Component, error) {
	asked, err := connectionOf(r)
	if err != nil {
		return nil, err
	}
	found := web.Findings{Asked: asked, Again: again}
	found.Proposal, err = h.Fleet.ProposeConnection(r.Context(), asked)
	if errors.As(err, &found.Refusal) {
		err = nil
	}
	return web.ConnectFindings(found), err
}

// connect saves only a plan that was shown.
func (h *handler) connect(w http.ResponseWriter, r *http.Request) {
	var saved fleet.Proposal
	asked, err := connectionOf(r)
	if err == nil {
		saved, err = h.Fleet.Connect(r.Context(), asked, r.PostFormValue("plan"))
	}
	if fault.Is(err, fault.Stale) || fault.Is(err, fault.Invalid) {
		h.page(func(r *http.Request) (templ.Component, error) {
			return h.findings(r, "This is the plan as it stands now. Review it, and confirm again.")
		})(w, r)
		return
	}
	if err != nil {
		h.refuse(w, r, err)
		return
	}
	page := web.DocumentURL(r.Context(), document.KindRepository.Key("", saved.Name))
	if sets := saved.Plan.NodeSets; len(sets) > 0 { // so that the navigation leads to its machines
		page = web.With(page, web.EnvironmentParameter, sets[0].Environment)
	}
	h.finish(w, r, done{page, "Connected " + saved.Name + ". Rollcall now saves each commit to its branch."}, nil)
}
