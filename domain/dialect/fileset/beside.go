package fileset

import (
	"path"
	"regexp"
	"strings"
)

// largestBeside bounds a file that is imported only because it lies beside an inventory.
const largestBeside = 1 << 20

var (
	ownFolder = regexp.MustCompile(`(?i)(^|/)((inventory|inventories|environments|envs)(/[^/]+)?|production|prod|staging)$`)
	archived  = regexp.MustCompile(`(?i)\.(zip|tar|tgz|tbz2?|gz|bz2)$|^(stdin|body)$`)
	notData   = regexp.MustCompile(`(?i)(^|/)(\.|readme|__MACOSX/)|(\.(md|rst|retry|orig|bak|swp|pyc|log)|~)$`)
)

// IsInventoryFolder reports whether a folder is named as one that holds an inventory, and only what belongs with it.
func IsInventoryFolder(folder string) bool { return ownFolder.MatchString(folder) }

// IsArchive reports whether the Folder of a file is named as an archive.
func IsArchive(folder string) bool { return archived.MatchString(folder) }

// MayBeData reports whether a playbook might read the file at a path inside an inventory's folder.
func MayBeData(inside string) bool {
	return !notData.MatchString(inside) && !codeFolder.MatchString(inside) && !variablesFolder.MatchString(inside)
}

// liesBeside reports whether a path inside a folder may be data of an inventory in that folder or below it.
func liesBeside(folder, inside string) bool {
	if !MayBeData(inside) {
		return false
	}
	for name := range strings.SplitSeq(inside, "/") {
		if IsInventoryFolder(folder) {
			return true
		}
		folder = path.Join(folder, name)
	}
	return false
}
