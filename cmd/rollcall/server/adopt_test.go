package server_test

import (
	"net/http"
	"strings"
	"testing"
)

func TestAdoptingAndExportingStayWithinRights(t *testing.T) {
	t.Parallel()
	s := scopedFleet(t)
	narrow, viewer := newUser(s, "narrow", "operator:default/web"), newUser(s, "reader", "viewer")
	narrow.Do("POST /nodesets/web/baseline", "").Want(http.StatusOK)
	narrow.Do("POST /nodesets/hush/baseline", "").Want(http.StatusForbidden)
	viewer.Do("POST /nodesets/web/baseline", "").Want(http.StatusForbidden)
	narrow.Do("POST /plan?name=hush", "[g]\nhush-1\n").Want(http.StatusForbidden)
	narrow.Do("GET /export", "").Want(http.StatusForbidden)
	viewer.Do("GET /export", "").Want(http.StatusOK)
	viewer.Do("GET /export?reveal=true", "").Want(http.StatusForbidden)
	if sheet := narrow.Do("GET /machines.csv", "").Want(http.StatusOK, "web-1").Body; strings.Contains(sheet, "hush") {
		t.Errorf("the sheet has a machine of another node set:\n%s", sheet)
	}
}
