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

	p.open("/import")
	p.upload(drop, "racks.csv", "Host;IP Address;label:note;HTTP Port\r\ndb-1;192.0.2.7;=1+1;80\r\n")
	p.sees(preview, "its address", "the variable http_port, as numbers", "db-1")
	p.audit()
	p.press("Confirm import")
	p.reads("Imported 1 document.")
	p.open("/machines?q=set:hosts")
	if sheet := p.download("Export CSV"); !strings.HasSuffix(sheet, "label:note\ndb-1,hosts,192.0.2.7,new,false,'=1+1\n") {
		t.Errorf("the export is %q", sheet)
	}
	p.open("/import")
	s.Do("POST /plan", p.download("Export all documents")).Want(http.StatusOK, `"documents":[]`)
}
