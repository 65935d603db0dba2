package upload_test

import (
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/handlers/upload"
)

// Files arrive as they were sent, or not at all: a body that is cut short never passes for a smaller upload.
func FuzzUpload(f *testing.F) {
	f.Add("inventory/group_vars/all.yml", "inventory", "port: 80\r\n--\r\n", "open\n", uint16(100))
	f.Add(`./a "b";\c`, "", "", "", uint16(0))
	f.Add("größe/\xff\n.yml", "größe/", "\x00", "é", uint16(300))
	f.Fuzz(func(t *testing.T, name, folder, content, password string, cut uint16) {
		sent := upload.Upload{VaultPassword: password, Files: []source.File{{Name: "hosts", Content: []byte("web-1")}, {Name: name, Folder: folder, Content: []byte(content)}}}
		contentType, body, err := sent.Encode()
		if err != nil {
			t.Fatal(err)
		}
		want := sent
		want.VaultPassword, want.Files[1].Name = strings.TrimSpace(password), path.Clean(name)
		if folder != "" {
			want.Files[1].Folder = path.Clean(folder)
		}
		for _, length := range []int{len(body), int(cut) % len(body)} {
			got, err := upload.Decode(contentType, source.File{Content: body[:length]})
			if fault.Is(err, fault.Invalid) && (name == "" || length < len(body)) {
				continue
			}
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
				t.Errorf("%q gave %v (-want +got):\n%s", body[:length], err, diff)
			}
		}
	})
}
