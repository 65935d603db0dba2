package fileset

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

const longestLinkChain = 8

var (
	errTooLarge = fmt.Errorf("it expands past the limit of %d MiB or %d files; pack only the inventory and its variables", maxTotal>>20, maxFiles)
	errWorkbook = errors.New("it is a spreadsheet's own format; save the sheet of hosts as CSV, in UTF-8")
	errFormat   = errors.New("its format is not one that Rollcall opens; use zip, tar, tar.gz or tar.bz2")
)

// Unpack returns the files with each archive replaced by its content, as if it were a folder.
func Unpack(files []source.File, report *fault.Report) []source.File {
	unpacked := make([]source.File, 0, len(files))
	for _, file := range files {
		read := formatOf(file.Content)
		if read == nil || file.Folder != "" {
			unpacked = append(unpacked, file)
			continue
		}
		packed := archive{name: path.Clean(file.Name), entries: map[string]entry{}}
		err := read(&packed, file.Content)
		if err == nil {
			err = packed.resolve()
		}
		if err != nil {
			report.Errorf(fault.Position{File: file.Name}, "this archive cannot be read: %v", err)
		}
		unpacked = append(unpacked, packed.files...)
	}
	return unpacked
}

// formatOf returns the reader of the archive format that content is in, or nil.
func formatOf(content []byte) func(*archive, []byte) error {
	has := func(offset int, magic string) bool {
		return len(content) > offset && bytes.HasPrefix(content[offset:], []byte(magic))
	}
	switch {
	case has(0, "PK\x03\x04"), has(0, "PK\x05\x06"):
		return (*archive).readZip
	case has(0, "\x1f\x8b"):
		return (*archive).readGzip
	case has(0, "BZh") && has(4, "1AY&SY"):
		return func(a *archive, content []byte) error { return a.readTar(bzip2.NewReader(bytes.NewReader(content))) }
	case has(257, "ustar\x00"), has(257, "ustar  \x00"):
		return func(a *archive, content []byte) error { return a.readTar(bytes.NewReader(content)) }
	case has(0, "\xd0\xcf\x11\xe0"):
		return func(*archive, []byte) error { return errWorkbook }
	case has(0, "\xfd7zXZ"), has(0, "\x28\xb5\x2f\xfd"), has(0, "7z\xbc\xaf"), has(0, "Rar!\x1a"):
		return func(*archive, []byte) error { return errFormat }
	}
	return nil
}

type archive struct {
	name    string
	entries map[string]entry
	names   []string // of entries, sorted
	files   []source.File
	size    int64
	count   int
}

// entry is a file or, with a target, a link.
type entry struct {
	content []byte
	target  string
}

// charge counts an entry before any of it is expanded.
func (a *archive) charge(size int64) error {
	if a.count++; size < 0 || size > maxTotal-a.size || a.count > maxFiles {
		return errTooLarge
	}
	a.size += size
	return nil
}

func (a *archive) readZip(content []byte) error {
	reader, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return damaged(err)
	}
	for _, file := range reader.File {
		if file.Name == "[Content_Types].xml" || file.Name == "mimetype" {
			return errWorkbook
		}
		// The reader refuses content that is longer than its header says.
		if err := a.charge(file.FileInfo().Size()); err != nil {
			return err
		}
	}
	for _, file := range reader.File {
		if err := a.readZipped(file); err != nil {
			return err
		}
	}
	return nil
}

func (a *archive) readZipped(file *zip.File) error {
	const encrypted = 1
	name, err := local(file.Name)
	if err != nil || file.Mode().IsDir() || strings.HasSuffix(file.Name, `\`) {
		return err
	}
	if file.Flags&encrypted != 0 {
		return errors.New("it has a password; pack it without one")
	}
	opened, err := file.Open()
	if err != nil {
		return damaged(err)
	}
	defer opened.Close()
	if err := a.addFile(name, opened); err != nil || file.Mode()&fs.ModeSymlink == 0 {
		return err
	}
	return a.addLink(name, path.Dir(name), string(a.entries[name].content))
}

func (a *archive) readGzip(content []byte) error {
	reader, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return damaged(err)
	}
	if err := a.readTar(reader); err != nil {
		return err
	}
	// The checksum comes after the padding that ends a tar file.
	if _, err := io.CopyN(io.Discard, reader, 1<<20); err != nil && !errors.Is(err, io.EOF) {
		return damaged(err)
	}
	return nil
}

func (a *archive) readTar(from io.Reader) error {
	// Headers have a size too.
	limited := &io.LimitedReader{R: from, N: 2 * maxTotal}
	reader := tar.NewReader(limited)
	for {
		header, err := reader.Next()
		switch {
		case limited.N == 0:
			return errTooLarge
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return damaged(err)
		}
		if err := a.readTarred(header, reader); err != nil {
			return err
		}
	}
}

func (a *archive) readTarred(header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	name, err := local(header.Name)
	if err == nil {
		err = a.charge(header.Size)
	}
	switch {
	case err != nil:
		return err
	case header.Typeflag == tar.TypeSymlink:
		return a.addLink(name, path.Dir(name), header.Linkname)
	case header.Typeflag == tar.TypeLink:
		return a.addLink(name, ".", header.Linkname)
	case header.FileInfo().Mode().IsRegular():
		return a.addFile(name, content)
	}
	return nil
}

func (a *archive) addFile(name string, from io.Reader) error {
	content, err := io.ReadAll(from)
	if err != nil {
		return damaged(err)
	}
	a.entries[name] = entry{content: content}
	return nil
}

func (a *archive) addLink(name, base, target string) error {
	inside, err := local(path.Join(base, target))
	if path.IsAbs(target) || err != nil {
		return fmt.Errorf("%.200q is a link that leads outside the archive; pack the file itself (tar -h), or leave it out", name)
	}
	a.entries[name] = entry{target: inside}
	return nil
}

// resolve lists the wanted files, with a copy for each link.
func (a *archive) resolve() error {
	a.names = slices.SortedFunc(maps.Keys(a.entries), comparePaths)
	a.size, a.count = 0, 0
	for _, name := range a.names {
		if err := a.place(name, a.entries[name], 0); err != nil {
			a.files = nil
			return err
		}
	}
	if len(a.files) == 0 {
		return errors.New("it has no documents or inventories in it")
	}
	return nil
}

func (a *archive) place(name string, found entry, links int) error {
	beside := !wanted(name) && found.target == "" && len(found.content) <= largestBeside && liesBeside("", name)
	if err := a.charge(int64(len(found.content))); err != nil || !wanted(name) && !beside {
		return err
	}
	if found.target == "" {
		a.files = append(a.files, source.File{Name: a.name + "/" + name, Folder: a.name, Content: found.content, Beside: beside})
		return nil
	}
	first, _ := slices.BinarySearchFunc(a.names, found.target, comparePaths)
	last := first
	for last < len(a.names) && strings.HasPrefix(a.names[last]+"/", found.target+"/") {
		last++
	}
	if first == last || links == longestLinkChain {
		return fmt.Errorf("%.200q is a link that leads to no file in the archive; pack the file itself (tar -h), or leave it out", name)
	}
	for _, linked := range a.names[first:last] {
		if err := a.place(name+strings.TrimPrefix(linked, found.target), a.entries[linked], links+1); err != nil {
			return err
		}
	}
	return nil
}

// local cleans an entry's name, which some programs on Windows write with backslashes.
func local(written string) (string, error) {
	name := path.Clean(strings.ReplaceAll(written, `\`, "/"))
	if path.IsAbs(name) || name == ".." || strings.HasPrefix(name, "../") || strings.HasPrefix(name[1:], ":/") {
		return "", fmt.Errorf("the path %.200q escapes the archive's folder; pack it again from inside the folder", written)
	}
	return name, nil
}

func damaged(err error) error {
	return fmt.Errorf("it is damaged or incomplete (%w); pack it again as zip or tar.gz", err)
}
