package server

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"rollcall/domain/secret"
	"rollcall/store"
)

const (
	// nodeSetsFolder holds each node set's inventory_dir, where playbooks keep what they generate.
	nodeSetsFolder = "nodesets"
	// filesLabel is what those files are encrypted as in a backup, since passwords are among them.
	filesLabel = "the backup's files"
)

// Backup writes the database and each node set's inventory_dir to a file, while a server may be running. It leaves out the key.
func Backup(ctx context.Context, config Config, path string) (err error) {
	if err := refuseToOverwrite(ctx, path); err != nil {
		return err
	}
	db, err := store.Attach(ctx, config.location())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	files, err := archive(filepath.Join(config.Data, nodeSetsFolder))
	if err != nil {
		return fmt.Errorf("read the files that playbooks keep: %w", err)
	}
	if files != nil {
		keys, err := existingKeys(ctx, db, config)
		if err != nil {
			return err
		}
		files = keys.Seal(filesLabel, files)
	}
	return db.Backup(ctx, path, files)
}

// refuseToOverwrite lets a backup replace only another, and so never the database or the key.
func refuseToOverwrite(ctx context.Context, path string) error {
	if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() && info.Size() == 0 {
		return nil // writing reports a folder that cannot be used
	}
	earlier, err := store.OpenBackup(ctx, path)
	if err != nil {
		return fmt.Errorf("%s exists and is not a backup; choose another name", path)
	}
	return earlier.Close()
}

// Restore puts a backup where a server that is not running will find it. It returns the new path of a database that was there.
func Restore(ctx context.Context, config Config, path string) (setAside string, err error) {
	backup, err := store.OpenBackup(ctx, path)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, backup.Close()) }()
	files, err := backup.Attachment(ctx)
	if err != nil {
		return "", err
	}
	// Whatever can be refused is, before anything changes. Without files, the key may come later.
	keys, err := existingKeys(ctx, backup, config)
	if err != nil && (files != nil || !errors.Is(err, errNoKey)) {
		return "", err
	}
	if files != nil {
		if files, err = keys.Open(filesLabel, files); err != nil {
			return "", err
		}
	}
	if setAside, err = backup.RestoreTo(ctx, config.location()); err != nil {
		return setAside, err
	}
	return setAside, extract(files, filepath.Join(config.Data, nodeSetsFolder))
}

// archive returns the files in a folder as a tar file, or nil if there are none.
// It leaves out links, and the installed requirements, which can be had again.
func archive(folder string) ([]byte, error) {
	root, err := os.OpenRoot(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer root.Close()
	var files bytes.Buffer
	out := tar.NewWriter(&files)
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err == nil && entry.IsDir() && name != "." && strings.HasPrefix(name, "."):
			return fs.SkipDir
		case err == nil && entry.Type().IsRegular():
			err = addFile(out, root, name, entry)
		}
		if errors.Is(err, fs.ErrNotExist) { // a playbook has just removed it
			return nil
		}
		return err
	})
	if err != nil || files.Len() == 0 {
		return nil, err
	}
	err = out.Close()
	return files.Bytes(), err
}

func addFile(out *tar.Writer, root *os.Root, name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	content, err := root.ReadFile(name)
	if err == nil {
		err = out.WriteHeader(&tar.Header{Name: name, Mode: int64(info.Mode().Perm()), Size: int64(len(content))})
	}
	if err == nil {
		_, err = out.Write(content)
	}
	return err
}

func extract(files []byte, folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for in := tar.NewReader(bytes.NewReader(files)); ; {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		content, err := io.ReadAll(in)
		if err := errors.Join(err, root.MkdirAll(filepath.Dir(header.Name), 0o700), root.RemoveAll(header.Name), root.WriteFile(header.Name, content, header.FileInfo().Mode())); err != nil {
			return err
		}
	}
}

// existingKeys is unlock for a database that must not be given a key if it has none.
func existingKeys(ctx context.Context, db *store.Store, config Config) (*secret.Keys, error) {
	root, err := db.StoredRoot(ctx)
	if err != nil {
		return nil, err
	}
	return openRoot(root, config)
}
