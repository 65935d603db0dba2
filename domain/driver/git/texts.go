package git

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// A file past these limits is left unread, and so counts as one that cannot be seen.
const (
	largestText = 1 << 20
	allTexts    = 64 << 20
)

// texts returns some files of a commit, by path. Of a link, it returns where that leads.
func (m mirror) texts(ctx context.Context, commit string, wanted func(file string, isLink bool) bool) (map[string]string, error) {
	listing, err := m.git(ctx, "ls-tree", "-r", "-z", "--long", commit)
	if err != nil {
		return nil, err
	}
	var files, hashes []string
	var sizes []int
	total := 0
	for entry := range strings.SplitSeq(listing, "\x00") {
		details, file, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(details) // mode, type, hash and size
		if len(fields) != 4 || !wanted(file, fields[0] == "120000") {
			continue
		}
		if size, err := strconv.Atoi(fields[3]); err == nil && size <= largestText && total+size <= allTexts {
			files, hashes, sizes = append(files, file), append(hashes, fields[2]+"\n"), append(sizes, size)
			total += size
		}
	}
	m.input = strings.Join(hashes, "")
	rest, err := m.git(ctx, "cat-file", "--batch")
	if err != nil {
		return nil, err
	}
	texts := map[string]string{}
	for i, file := range files {
		_, rest, _ = strings.Cut(rest, "\n") // the header
		if len(rest) <= sizes[i] {
			return nil, fmt.Errorf("git gave only a part of %s", file)
		}
		texts[file], rest = rest[:sizes[i]], rest[sizes[i]+1:]
	}
	return texts, nil
}
