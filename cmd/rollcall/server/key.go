package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"rollcall/domain/secret"
	"rollcall/store"
)

var errNoKey = errors.New("the encryption key of this database is missing")

func (c Config) keyFile() string { return filepath.Join(c.Data, "key") }

// nextKeyFile holds the new key during a rotation.
func (c Config) nextKeyFile() string { return c.keyFile() + ".next" }

// unlock returns the database's keys. Only a new database gets a new key file,
// since one made later would open nothing.
func unlock(ctx context.Context, db *store.Store, config Config) (*secret.Keys, error) {
	root, err := db.Root(ctx, func() ([]byte, error) {
		master, _, err := readKey(config.Key, config.keyFile())
		if errors.Is(err, errNoKey) {
			master = secret.NewMasterKey()
			err = writeKey(config.keyFile(), master)
		}
		return master.NewRoot(), err
	})
	if err != nil {
		return nil, err
	}
	return openRoot(root, config)
}

func openRoot(root []byte, config Config) (*secret.Keys, error) {
	master, origin, err := readKey(config.Key, config.keyFile())
	if err != nil {
		return nil, err
	}
	keys, err := master.Unwrap(root)
	if err == nil {
		return keys, nil
	}
	if _, absent := os.Stat(config.nextKeyFile()); absent == nil {
		return nil, fmt.Errorf("%s: %w; a rotation was cut short, so rename %s to %s", origin, err, config.nextKeyFile(), config.keyFile())
	}
	return nil, fmt.Errorf("%s: %w; supply that one", origin, err)
}

func readKey(given, path string) (key secret.MasterKey, origin string, err error) {
	if origin = "ROLLCALL_KEY"; given == "" {
		text, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			return key, path, fmt.Errorf("%w; put it in %s, or set ROLLCALL_KEY", errNoKey, path)
		} else if err != nil {
			return key, path, err
		}
		given, origin = string(text), path
	}
	if key, err = secret.ParseMasterKey(given); err != nil {
		err = fmt.Errorf("%s: %w", origin, err)
	}
	return key, origin, err
}

// writeKey gets the key onto the disk, whole, before the database comes to depend on it.
func writeKey(path string, key secret.MasterKey) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".key-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = fmt.Fprintln(file, key.Encode())
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// RotateKey gives the database another key: the one given, or else a random one.
// Servers may be running. If the old key was a file, the new one takes its place,
// and retired is where the old one has gone.
func RotateKey(ctx context.Context, config Config, given string) (retired string, err error) {
	next, inFile := secret.NewMasterKey(), config.Key == ""
	if given != "" || !inFile {
		if next, err = secret.ParseMasterKey(given); err != nil {
			return "", fmt.Errorf("set ROLLCALL_NEW_KEY to the key that is to replace ROLLCALL_KEY: %w", err)
		}
	}
	db, err := store.Attach(ctx, config.location())
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if err := db.ReplaceRoot(ctx, func(root []byte) ([]byte, error) {
		keys, err := openRoot(root, config)
		if err != nil {
			return nil, err
		}
		if inFile {
			err = writeKey(config.nextKeyFile(), next)
		}
		return next.Wrap(keys), err
	}); err != nil || !inFile {
		return "", err
	}
	retired = config.keyFile() + ".retired-" + time.Now().UTC().Format("20060102T150405.000")
	if err := os.Link(config.keyFile(), retired); err != nil {
		return "", errors.Join(err, fmt.Errorf("the new key is in %s; rename it to %s", config.nextKeyFile(), config.keyFile()))
	}
	return retired, os.Rename(config.nextKeyFile(), config.keyFile())
}
