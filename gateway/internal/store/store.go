// Package store keeps records in a bbolt file, committing changes in groups.
//
// The file has two buckets. "meta" holds the format version, the count of records, and whether the
// last process closed it. In "records" each value is a CRC-32C of the key and the data, then the data.
package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Format is the version of the file's layout, and of the engine's records in it.
const Format = 1

// fileName is the store's one file in its folder.
const fileName = "stompsh.db"

var (
	metaBucket, recordBucket     = []byte("meta"), []byte("records")
	formatKey, countKey, openKey = []byte("format"), []byte("count"), []byte("open")
	castagnoli                   = crc32.MakeTable(crc32.Castagnoli)
)

func checksum(key, data []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, data)
}

// Loader takes each record, in order of key. data is valid only during the call. crashed is true if
// the last process did not close the store.
type Loader func(key string, data []byte, crashed bool) error

// Open reads a folder's store, making both if need be. If it fails, it has changed nothing in the file.
func Open(dir string, load Loader) (s *Store, err error) {
	path := filepath.Join(dir, fileName)
	if err := createIfMissing(path); err != nil {
		return nil, err
	}
	var db *bolt.DB
	// bbolt trusts its file: damage can make it panic, or read beyond the mapping.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged(path, fmt.Errorf("%v", cause))
		}
		if err != nil && db != nil {
			_ = db.Close()
		}
	}()
	db, err = bolt.Open(path, 0o600, &bolt.Options{Timeout: 200 * time.Millisecond, FreelistType: bolt.FreelistMapType})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("%s is in use by another process", dir)
	case errors.Is(err, fs.ErrPermission):
		return nil, err
	case err != nil:
		return nil, damaged(path, err)
	}
	s = newStore(db)
	if err := db.View(func(tx *bolt.Tx) error { return s.read(tx, path, load) }); err != nil {
		return nil, err
	}
	if err := db.Update(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(openKey, []byte("1")) }); err != nil {
		return nil, fmt.Errorf("%s cannot be written: %w", path, err)
	}
	s.running.Go(s.run)
	return s, nil
}

func damaged(path string, cause error) error {
	return fmt.Errorf("%s is damaged (%w) and has been left as it is; restore it from a copy, or move it away to start empty", path, cause)
}

// createIfMissing builds the file under another name, so that a crash leaves no half-made one.
func createIfMissing(path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		return damaged(path, errors.New("it is empty"))
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	fresh := fmt.Sprint(path, ".new-", os.Getpid())
	defer func() { _ = os.Remove(fresh) }()
	db, err := bolt.Open(fresh, 0o600, nil)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bolt.Tx) error {
		meta, err := tx.CreateBucket(metaBucket)
		if err != nil {
			return err
		}
		_, err = tx.CreateBucket(recordBucket)
		return errors.Join(err, meta.Put(formatKey, []byte(strconv.Itoa(Format))), meta.Put(countKey, []byte("0")))
	})
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link does not replace the file of a process that got there first.
	if err := os.Link(fresh, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (s *Store) read(tx *bolt.Tx, path string, load Loader) error {
	meta, records := tx.Bucket(metaBucket), tx.Bucket(recordBucket)
	if meta == nil {
		return damaged(path, errors.New("it is not a stompsh file"))
	}
	format, err := strconv.Atoi(string(meta.Get(formatKey)))
	if err == nil && format > Format {
		return fmt.Errorf("%s has format %d, and this stompsh reads up to %d; use a newer stompsh", path, format, Format)
	}
	if format < 1 || records == nil {
		return damaged(path, errors.New("it has no format version, or no records"))
	}
	crashed := meta.Get(openKey) != nil
	err = records.ForEach(func(key, value []byte) error {
		if s.count++; len(value) < 4 || binary.BigEndian.Uint32(value) != checksum(key, value[4:]) {
			return errors.New("a record fails its checksum")
		}
		return load(string(key), value[4:], crashed)
	})
	if err == nil && string(meta.Get(countKey)) != strconv.Itoa(s.count) {
		err = errors.New("records are missing")
	}
	if err != nil {
		return damaged(path, err)
	}
	return nil
}
