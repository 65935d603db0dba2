package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/rollout"
)

// startShop starts a server whose node set shop has shipped app:1. It has no playbook, so it needs no hosts.
func startShop(t *testing.T) *servertest.Server {
	t.Helper()
	s := startServer(t)
	s.Apply(documenttest.YAML("ImageStream", "app", `tags: {stable: {ref: "app:1"}, edge: {follow: "registry.example.test/app:edge"}}`), shopWith(""))
	s.Await("shop", 1, rollout.Succeeded)
	return s
}

func shopWith(policy string) string {
	return documenttest.YAML("NodeSet", "shop", `template: {images: {image: ""}}, nodes: {shop-1: {}, shop-2: {}}, rollout: {`+policy+`},
  triggers: {configChange: true, images: [{from: "app:stable", to: [image], automatic: true}]}`)
}

func (p *person) moveStable(ref string) {
	p.t.Helper()
	p.open("/imagestreams/app/tags/stable")
	p.fill("Image or VM template", ref)
	p.press("Plan the move")
	p.sees(p.role("dialog", "Move app:stable?"), "2 reconfigured", ref)
	p.press("Move tag")
	p.reads("The tag has moved")
}

func TestASecondUserApprovesWhatItsAuthorCannot(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	s.Apply(shopWith("approval: required"))
	addUser(s, "author", "admin")
	addUser(s, "reviewer", "approver")

	author := signIn(t, s, "author")
	author.moveStable("app:2")
	author.open("/nodesets/shop/rollouts/2")
	author.reads("You cannot approve your own change")
	author.must(expect.Locator(author.role("button", "Approve")).ToHaveCount(0))
	// Without the button, the request that it would send is refused too.
	author.tolerate("403")
	answer := author.evaluate(`fetch(location.pathname + "/approve", {method: "POST"}).then(async answer => answer.status + " " + (await answer.text()).includes("You are the author"))`)
	if answer != "403 true" {
		t.Errorf("the author's approval gave %s", answer)
	}

	reviewer := signIn(t, s, "reviewer")
	reviewer.open("/nodesets/shop/rollouts/2")
	reviewer.sees(reviewer.panel("What it changes"), "app:1", "app:2")
	reviewer.sees(reviewer.panel("Causes and guards"), "app:stable", "Approval by a second person")
	reviewer.audit()
	reviewer.press("Approve")
	reviewer.press("Approve rollout")
	reviewer.reads("approved by reviewer")
	s.Await("shop", 2, rollout.Succeeded)
}

func TestRollingAnImageBack(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	p := signIn(t, s, "admin")
	p.open("/imagestreams/app")
	p.sees(p.row("edge"), "The lookup fails", "an address for examples")
	p.moveStable("app:2")
	p.sees(p.row("app:1"), "Move back")
	p.audit()
	s.Await("shop", 2, rollout.Succeeded)

	p.open("/nodesets/shop/rollouts/2")
	p.follow("Compare")
	p.sees(p.panel("From rollout 1 to rollout 2"), "2 reconfigured", "app:2")
	p.open("/nodesets/shop/rollouts/2")
	p.press("Roll back")
	p.sees(p.role("dialog", "Roll shop back?"), "2 reconfigured", "cannot undo what a playbook does not manage")
	p.audit()
	p.click(within(p.role("dialog", "Roll shop back?"), "button", "Roll back"))
	p.reads("Rollback 3 of shop", "cannot undo")
	s.Await("shop", 3, rollout.Succeeded)

	p.open("/")
	p.click(within(p.panel("Needs you"), "link", "The triggers of shop are off"))
	p.sees(p.panel("Triggers and jobs"), "The triggers are suspended", "Kept back")
	p.audit()
	p.press("Resume triggers")
	p.click(within(p.role("dialog", "Resume the triggers of shop?"), "button", "Resume triggers"))
	p.reads("are on again")

	p.press("Roll out")
	p.sees(p.role("dialog", "Roll out shop?"), "would bring back an image")
	p.press("Run again on 2 machines")
	p.reads("Rollout 4 of shop")
	s.Do("GET /machines/shop-1/vars", "").Want(http.StatusOK, `"value":"app:1"`)
}

func TestFreezingAndPausing(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	p := signIn(t, s, "admin")
	p.open("/nodesets/shop")
	p.press("Pause node set")
	p.sees(p.panel("Triggers and jobs"), "Paused.")
	s.Do("PUT /imagestreams/app/tags/stable", `{"ref": "app:2"}`).Want(http.StatusOK)

	p.open("/rollouts")
	p.press("Freeze or lift")
	p.fill("Reason", "Year-end accounts")
	p.press("Freeze the fleet")
	p.reads("The fleet is frozen.", "Year-end accounts")

	p.open("/nodesets/shop")
	p.press("Unpause")
	p.sees(p.role("dialog", "Unpause shop?"), "Saving starts a rollout", "app:2")
	p.click(within(p.role("dialog", "Unpause shop?"), "button", "Unpause"))
	p.sees(p.panel("Latest rollout"), "Waiting for the freeze")

	p.open("/rollouts")
	p.press("Freeze or lift")
	p.press("Lift the freeze")
	s.Await("shop", 2, rollout.Succeeded)
}

func TestRunningAJob(t *testing.T) {
	t.Parallel()
	s, hosts := startServer(t), sshtest.Start(t, "app-1", "app-2")
	s.Apply(hosts.SecretYAML(),
		documenttest.YAML("Playbook", "restart", `inline: '[{hosts: all, gather_facts: false, tasks: [{raw: "echo {{ service }} > restarted", tags: now}, {fail: }]}]'`),
		documenttest.YAML("NodeSet", "app", `template: {ssh: {keySecret: fleet-key}}, schedules: [{cron: "@yearly", probe: true}], nodes: `+hosts.NodesYAML()))
	p := signIn(t, s, "admin")
	p.open("/nodesets/app")
	p.sees(p.panel("Triggers and jobs"), "Tests the connection")
	p.press("Run a job")
	p.choose("Playbook", "restart")
	p.fill("Machines", "app-2")
	p.fill("Tags", "now")
	p.fill("Extra variables", "service: nginx")
	p.sees(p.front(), "1 visited, 1 untouched", "> restarted")
	p.audit()
	p.press("Run job")
	p.reads("Job 1 of app", "1 done")
	p.sees(p.panel("What it runs"), "> restarted")
	p.audit()
	if got := fmt.Sprintf("%q %q", hosts.Read("app-1", "restarted"), hosts.Read("app-2", "restarted")); got != `"" "nginx\n"` {
		t.Errorf("the hosts have %s", got)
	}
}

func TestAddingAWebhook(t *testing.T) {
	t.Parallel()
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)
	p := signIn(t, startServer(t), "admin")
	p.follow("Notifications")
	p.press("Add webhook")
	p.fill("Name", "chat")
	p.fill("URL", receiver.URL+"/hook")
	p.press("Create webhook")
	p.sees(p.role("dialog", "Add a webhook"), "shown only now")
	p.must(expect.Locator(p.role("button", "Create webhook")).ToHaveCount(0))
	p.keys("Enter")
	p.sees(p.page.Locator("#signing-secret"))
	p.audit()
	p.pressAndReload("Done")
	p.follow("chat")
	p.press("Edit")
	p.must(p.field("Started").Uncheck())
	p.press("Save")
	p.reads("of waiting, failed, succeeded")
	p.press("Send a test")
	p.sees(p.row("admin is testing"), "Delivered", "HTTP 200")
	p.audit()
}
