package e2e

import (
	"archive/zip"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
)

func (p *person) zipped(files map[string]string) string {
	var packed strings.Builder
	archive := zip.NewWriter(&packed)
	for name, content := range files {
		file, err := archive.Create(name)
		p.must(err)
		_, err = io.WriteString(file, content)
		p.must(err)
	}
	p.must(archive.Close())
	return packed.String()
}

// download follows a link, and returns the file that it saves.
func (p *person) download(link string) string {
	p.t.Helper()
	saved, err := p.page.ExpectDownload(func() error { return p.role("link", link).Click() })
	p.must(err)
	path, err := saved.Path()
	content, readErr := os.ReadFile(path)
	p.must(errors.Join(err, readErr))
	return string(content)
}

func TestAdoptingARepositoryAndASpreadsheet(t *testing.T) {
	t.Parallel()
	vault, err := os.ReadFile("testdata/vault.yml") // its password is "open"
	if err != nil {
		t.Fatal(err)
	}
	s := startServer(t)
	p := signIn(t, s, "admin")
	p.open("/import")
	drop, preview := p.page.Locator("input[type=file]"), p.panel("Preview")
	p.upload(drop, "shop.zip", p.zipped(map[string]string{"../hosts": "web-1\n"}))
	p.sees(preview, "escapes the archive's folder")
	p.upload(drop, "shop-main.zip", p.zipped(map[string]string{
		"shop-main/site.yml": "- hosts: all\n", "shop-main/inventory/hosts": "[web]\nweb-[1:3]\n", "shop-main/inventory/group_vars/web.yml": string(vault),
	}))
	p.sees(preview, "inventory/group_vars/web.yml", "encrypted with Ansible Vault")
	p.fill("Vault password", "open")
	p.sees(preview, "web-3")
	p.press("Confirm import")
	p.sees(p.panel("Configured already?"), "record the hosts as up to date")
	p.audit()
	p.press("Record a baseline")
	p.press("Record 3 machines")
	p.reads("Recorded 3 machines as up to date.")
	s.Do("GET /machines/web-1", "").Want(http.StatusOK, `"upToDate":true`)
	s.Do("GET /machines/web-1/vars", "").Want(http.StatusOK, "__ansible_vault")

	p.open("/nodesets/inventory/inventory?format=ini")
	p.reads("for tools that read only INI", "cannot be written as ini", "a !vault value")
	if links := p.evaluate(`String(document.querySelectorAll("a[download]").length)`); links != "0" {
		t.Errorf("%s downloads are offered that cannot work", links)
	}
	p.audit()
	p.follow("Show it as yaml")
	if written := p.download("Download inventory.yml"); !strings.Contains(written, "!vault") {
		t.Errorf("the inventory is %q", written)
	}

	p.open("/import")
	p.upload(drop, "racks.csv", "Host;IP Address;label:note;HTTP Port\r\ndb-1;192.0.2.7;=1+1;80\r\n")
	p.sees(preview, "its address", "the variable http_port, as numbers", "db-1")
	p.audit()
	p.press("Confirm import")
	p.reads("Imported 1 document.")
	p.open("/machines?q=set:racks")
	if sheet := p.download("Export CSV"); !strings.HasSuffix(sheet, "label:note\ndb-1,racks,192.0.2.7,new,false,'=1+1\n") {
		t.Errorf("the export is %q", sheet)
	}
	p.open("/import")
	s.Do("POST /plan", p.download("Export all documents")).Want(http.StatusOK, `"documents":[]`)

	p.upload(drop, "Branch offices.csv", "name;ip;groups;city\r\nzh-1;192.0.2.8;eu;Z\xfcrich\r\n")
	p.sees(preview, "not UTF-8")
	p.choose("Encoding of the CSV", "windows-1252 (Western Europe, the Americas)")
	p.sees(p.role("table", "New hosts"), "zh-1", "192.0.2.8", "branch-offices, eu", `city: "Zürich"`)
	p.fill("Node set name", "racks")
	p.sees(preview, "1 added, 1 untouched")
	p.audit()
	p.click(p.page.GetByLabel("Replace them"))
	p.sees(preview, "1 removed", "this replaces all of NodeSet racks")
	p.click(p.page.GetByLabel("Add to them"))
	p.sees(preview, "1 added, 1 untouched")
	p.press("Confirm import")
	p.sees(p.role("table", "Machines"), "db-1", "zh-1")

	p.open("/import")
	p.upload(drop, "stages.zip", p.zipped(map[string]string{
		"site.yml": "- hosts: all\n", "inventories/staging/hosts": "[app]\nstage-1\n", "inventories/production/hosts": "[app]\nlive-1\n",
	}))
	p.sees(p.role("table", "New hosts"), "stage-1", "live-1")
	p.press("Confirm import")
	p.sees(p.role("table", "Imported documents"), "staging", "production")
	p.audit()
	p.click(p.row("staging").GetByRole("link"))
	p.sees(p.role("table", "Machines"), "stage-1")
}
