package pooltest

import (
	"net/http"
	"strings"
	"testing"

	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/vsphere/vcsim"
	"rollcall/domain/rollout"
)

func TestMovingATagReplacesAPool(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	// Compiling works the image out from the base, so the pool's document has none.
	pool := strings.Replace(web{
		replicas: 1,
		spec:     `template: {base: ubuntu@24.04}, triggers: {configChange: true, images: [{from: "base:stable", to: [pool.image], automatic: true}]}`,
	}.String(), `image: {name: ubuntu, version: "24.04"},`, "", 1)
	l.Apply(documenttest.YAML("ImageStream", "base", `tags: {stable: {ref: `+vcsim.Template+`}}`), pool)
	l.Await("web", 1, rollout.Succeeded)
	l.wantVMs("a-1/2")

	l.Do("PUT /imagestreams/base/tags/stable", `{"ref": "`+vcsim.NewerTemplate+`"}`).Want(http.StatusOK, `"action":"replace"`, `"startsRollout":true`)
	l.Await("web", 2, rollout.Succeeded)
	l.wantVMs("a-2/2")
	l.Do("GET /nodesets/web/rollouts/2/difference?from=1", "").Want(http.StatusOK, `"after":"`+vcsim.NewerTemplate+`"`)

	l.follow("POST /nodesets/web/rollback", "", rollout.Succeeded)
	l.wantVMs("a-3/2")
	l.Do("POST /nodesets/web/triggers/resume", "").Want(http.StatusOK, `"image":"`+vcsim.Template+`"`)
	l.Do("GET /nodesets/web/rollouts", "").Want(http.StatusOK, `"total":3`)
}
