package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"rollcall/domain/secret"
	"rollcall/store"
)

const keyFile = "key"

// unlock returns the database's keys. Only a new database gets a new key file,
// since one made later would open nothing.
func unlock(ctx context.Context, db *store.Store, config Config) (*secret.Keys, error) {
	path := filepath.Join(config.Data, keyFile)
	master, origin, missing := readKey(config.Key, path)
	if missing != nil && !errors.Is(missing, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", origin, missing)
	}
	root, err := db.Root(ctx, func() ([]byte, error) {
		if missing == nil {
			return master.NewRoot(), nil
		}
		master, missing = secret.NewMasterKey(), nil
		return master.NewRoot(), writeKey(path, master)
	})
	if err != nil {
		return nil, err
	}
	if missing != nil {
		return nil, fmt.Errorf("the encryption key of this database is missing; put it back in %s, or set ROLLCALL_KEY", path)
	}
	keys, err := master.Unwrap(root)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; supply that one", origin, err)
	}
	return keys, nil
}

func readKey(given, path string) (key secret.MasterKey, origin string, err error) {
	if given != "" {
		key, err = secret.ParseMasterKey(given)
		return key, "ROLLCALL_KEY", err
	}
	text, err := os.ReadFile(path)
	if err == nil {
		key, err = secret.ParseMasterKey(string(text))
	}
	return key, path, err
}

// writeKey gets the key onto the disk before the database comes to depend on it.
func writeKey(path string, key secret.MasterKey) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, key.Encode())
	return errors.Join(err, file.Close())
}
