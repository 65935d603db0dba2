package fileset_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rollcall/domain/dialect/fileset"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

func must(tb testing.TB, errs ...error) {
	tb.Helper()
	if err := errors.Join(errs...); err != nil {
		tb.Fatal(err)
	}
}

// An entry is "name=content", or "name>target" for a link.
func zipped(tb testing.TB, entries ...string) []byte {
	tb.Helper()
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, entry := range entries {
		name, content, isFile := strings.Cut(entry, "=")
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		if !isFile {
			header.Name, content, _ = strings.Cut(entry, ">")
			header.SetMode(fs.ModeSymlink)
		}
		file, err := archive.CreateHeader(header)
		must(tb, err)
		_, err = file.Write([]byte(content))
		must(tb, err)
	}
	must(tb, archive.Close())
	return packed.Bytes()
}

func tarred(tb testing.TB, entries ...string) []byte {
	tb.Helper()
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	for _, entry := range entries {
		name, content, isFile := strings.Cut(entry, "=")
		header := &tar.Header{Name: name, Size: int64(len(content))}
		if !isFile {
			header.Name, header.Linkname, _ = strings.Cut(entry, ">")
			header.Typeflag = tar.TypeSymlink
		}
		must(tb, archive.WriteHeader(header))
		_, err := archive.Write([]byte(content))
		must(tb, err)
	}
	must(tb, archive.Close(), compressed.Close())
	return packed.Bytes()
}

func unpack(content []byte) ([]string, error) {
	var report fault.Report
	return describe(fileset.Unpack([]source.File{{Name: "x", Content: content}}, &report)), report.Err()
}

func describe(files []source.File) []string {
	var described []string
	for _, file := range files {
		described = append(described, strings.TrimPrefix(file.Name, file.Folder+"/")+"="+string(file.Content))
	}
	return described
}

var (
	repository = []string{
		"prod/hosts=h", "prod/group_vars>../common", "common/all.yml=v", "prod-b=b", "README.md=r", ".git/config=g",
		"__MACOSX/prod/._hosts=m", "roles/web/tasks/main.yml=t", "roles/web.ini=w", "prod/hosts~=old",
	}
	inputOfRepository = []string{"common/all.yml=v", "prod/group_vars/all.yml=v", "prod/hosts=h", "prod-b=b", "roles/web.ini=w"}
)

func TestArchivesAndFoldersGiveTheSameFiles(t *testing.T) {
	t.Parallel()
	for name, content := range map[string][]byte{"zip": zipped(t, repository...), "tar.gz": tarred(t, repository...)} {
		if got, err := unpack(content); err != nil || !slices.Equal(got, inputOfRepository) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
	root := t.TempDir()
	for _, entry := range repository {
		name, content, isFile := strings.Cut(entry, "=")
		link, target, _ := strings.Cut(entry, ">")
		if isFile {
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700), os.WriteFile(filepath.Join(root, name), []byte(content), 0o600))
		} else {
			must(t, os.Symlink(target, filepath.Join(root, link)))
		}
	}
	if files, err := fileset.Load(root); err != nil || !slices.Equal(describe(files), inputOfRepository) {
		t.Errorf("folder: got %v, %v", describe(files), err)
	}
	if files, err := fileset.Load(filepath.Join(root, "prod/hosts")); err != nil || len(files) != 2 || describe(files)[1] != "group_vars/all.yml=v" {
		t.Errorf("a file with variables beside it: got %v, %v", describe(files), err)
	}
	must(t, os.Symlink("..", filepath.Join(root, "prod/up")))
	if _, err := fileset.Load(root); !strings.Contains(fmt.Sprint(err), "prod/up is a link to a folder that it is in") {
		t.Errorf("a loop of links: got %v", err)
	}
}

func TestBadArchivesAreRefused(t *testing.T) {
	t.Parallel()
	// Each declares more than the limit, and is refused before any of it is expanded.
	var hugeZip, hugeTar bytes.Buffer
	archive := zip.NewWriter(&hugeZip)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: "hosts", Method: zip.Deflate, UncompressedSize64: 1 << 40})
	must(t, err, archive.Close(), tar.NewWriter(&hugeTar).WriteHeader(&tar.Header{Name: "hosts", Size: 1 << 30}))
	var doubling []string
	for i := range 7 {
		for j := range 10 {
			doubling = append(doubling, fmt.Sprintf("d%d/l%d>../d%d", i, j, i+1))
		}
	}
	whole := tarred(t, "hosts="+strings.Repeat("web\n", 999))
	for _, c := range []struct {
		want    string
		content []byte
	}{
		{`"../hosts" escapes`, zipped(t, "ok=1", "../hosts=h")},
		{"escapes", zipped(t, `a\..\..\hosts=h`)},
		{"escapes", zipped(t, `C:\hosts=h`)},
		{`"/hosts" escapes`, tarred(t, "/hosts=h")},
		{"leads outside", tarred(t, "hosts>../hosts")},
		{"leads outside", zipped(t, "hosts>/srv/hosts")},
		{"leads to no file", tarred(t, "a>b", "b>a")},
		{"past the limit", hugeZip.Bytes()},
		{"past the limit", hugeTar.Bytes()},
		{"past the limit", tarred(t, append(doubling, "d7/hosts="+strings.Repeat("h", 1<<16))...)},
		{"damaged or incomplete", whole[:len(whole)-6]},
		{"damaged or incomplete", zipped(t, "hosts=h")[:40]},
		{"save the sheet of hosts as CSV", zipped(t, "[Content_Types].xml=x")},
		{"no documents or inventories", zipped(t, "README.md=r")},
	} {
		if files, err := unpack(c.content); len(files) > 0 || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %d files and %v, want %q", len(files), err, c.want)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(zipped(f, repository...))
	f.Add(tarred(f, repository...))
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, file := range fileset.Unpack([]source.File{{Name: "x", Content: content}}, &fault.Report{}) {
			if file.Folder != "" && !strings.HasPrefix(filepath.Clean(file.Name), "x/") {
				t.Errorf("%q is outside the archive", file.Name)
			}
		}
	})
}
