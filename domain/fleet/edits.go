package fleet

import (
	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/source"
)

// Import saves every document in the files, which may be in any dialect.
func Import(files []source.File, options dialect.Options) Edit {
	return plans.Import(reader(files, options), options.Add)
}

// DeleteAll removes the documents that Import would save. Of a node set that has more hosts than a list names, it removes only those.
func DeleteAll(files []source.File, options dialect.Options) Edit {
	return plans.DeleteAll(reader(files, options))
}

func reader(files []source.File, options dialect.Options) plans.Reader {
	return func(saved func(document.Key) *document.Document, report *fault.Report) []*document.Document {
		options := options
		options.Saved = &dialect.Library{Find: saved}
		return dialect.Read(files, options, report)
	}
}

// Put saves the one document in a file, which must have the given key.
func Put(key document.Key, file source.File) Edit {
	return plans.Put(key, func(report *fault.Report) []*document.Document {
		return dialect.Read([]source.File{file}, dialect.Options{Environment: key.Environment}, report)
	})
}

// Delete removes a document. The machines of a node set become retiring.
func Delete(key document.Key) Edit { return plans.Delete(key) }

// Rewrite saves what rewrite makes of a document's current, masked text.
func Rewrite(key document.Key, rewrite func(*source.Editor) (string, error)) Edit {
	return plans.Rewrite(key, rewrite)
}

// PutNode adds or replaces one node of a set. The file holds what stands under its key.
func PutNode(set document.Key, node string, file source.File) Edit {
	return plans.PutNode(set, node, file)
}

// ReplaceNode is PutNode, but is stale if the set has no such node.
func ReplaceNode(set document.Key, node string, file source.File) Edit {
	return plans.ReplaceNode(set, node, file)
}

// DeleteNode takes one node out of a set.
func DeleteNode(set document.Key, node string) Edit { return plans.DeleteNode(set, node) }

// MoveTag points a tag at a container image or a VM template, and makes the tag
// if need be. The document stays as it is. A tag that follows a registry stays
// here until that has something new.
func MoveTag(stream, name, ref string) Edit { return plans.MoveTag(stream, name, ref) }
