// Package store keeps records in a bbolt file, committing changes in groups.
//
// The file has two buckets. "meta" holds the format version, the count of records, and whether the
// last process closed it. In "records" each value is a CRC-32C of the key and the data, then the data.
//
// It serves the shell, and may change from release to release.
package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// currentFormat is the version of the file's layout, and of the engine's records in it.
const currentFormat = 4

// fileName is the store's one file in its folder.
const fileName = "stompsh.db"

// pageSize is that of a new file. bbolt makes a system call for each page that it writes, so large
// pages make a commit of many messages cheaper. A file keeps the size that it was made with.
const pageSize = 16 << 10

var (
	metaBucket   = []byte("meta")
	recordBucket = []byte("records")

	// The keys in metaBucket. openKey is there from Open until a clean Close.
	formatKey = []byte("format")
	countKey  = []byte("count")
	openKey   = []byte("open")
)

// checksumSize is the length of the checksum that starts each record's value.
const checksumSize = 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(key, data []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, data)
}

// Loader takes each record, in order of key. data is valid only during the call. crashed is true if
// the last process did not close the store.
type Loader func(key string, data []byte, crashed bool) error

// Open passes each record of the store in dir to load. It creates the folder and the store if they
// are missing. If it fails, it has changed nothing in the file.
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
	fellBack, err := verify(path)
	if err != nil {
		return nil, err
	}
	db, err = openBolt(path, false)
	if err != nil {
		return nil, err
	}
	s = newStore(db)
	if fellBack {
		s.Recovery = fmt.Sprintf("%s is damaged in the record of its last commit, "+
			"so it fell back to the previous commit; whatever that last commit confirmed is lost", path)
	}
	if err := db.View(func(tx *bolt.Tx) error { return s.read(tx, path, load) }); err != nil {
		return nil, err
	}
	err = db.Update(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(openKey, []byte("1")) })
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written: %w", path, err)
	}
	s.running.Go(s.run)
	return s, nil
}

func openBolt(path string, readOnly bool) (*bolt.DB, error) {
	options := &bolt.Options{Timeout: 200 * time.Millisecond, FreelistType: bolt.FreelistMapType, ReadOnly: readOnly}
	db, err := bolt.Open(path, 0o600, options)
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("%s is in use by another process", filepath.Dir(path))
	case errors.Is(err, fs.ErrPermission):
		return nil, err
	case err != nil:
		return nil, damaged(path, err)
	}
	return db, nil
}

// verify checks the file's pages, and reports whether bbolt will have to use the previous commit.
func verify(path string) (fellBack bool, _ error) {
	// Opened read-only, bbolt takes the lock and reads nothing but the meta pages.
	db, err := openBolt(path, true)
	if err != nil {
		return false, err
	}
	defer func() { _ = db.Close() }()
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	fellBack, err = checkPages(file, db.Info().PageSize)
	if err != nil {
		return false, damaged(path, err)
	}
	return fellBack, nil
}

func damaged(path string, cause error) error {
	return fmt.Errorf("%s is damaged (%w) and has been left as it is; "+
		"restore it from a copy, or move it away to start empty", path, cause)
}

// createIfMissing builds the file under another name, so that a crash leaves no half-made one.
func createIfMissing(path string) error {
	info, err := os.Stat(path)
	if err == nil {
		if info.Size() == 0 {
			return damaged(path, errors.New("it is empty"))
		}
		return nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	tempPath := fmt.Sprint(path, ".new-", os.Getpid())
	defer func() { _ = os.Remove(tempPath) }()
	db, err := bolt.Open(tempPath, 0o600, &bolt.Options{PageSize: pageSize})
	if err != nil {
		return err
	}
	err = db.Update(createBuckets)
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link does not replace the file of a process that got there first.
	if err := os.Link(tempPath, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// Until its folder is synced, a power cut could lose the file's name, and with it the whole file.
	if err := SyncFolder(filepath.Dir(path)); err != nil {
		return err
	}
	_ = SyncFolder(filepath.Dir(filepath.Dir(path))) // The parent may not be ours to read.
	return nil
}

func createBuckets(tx *bolt.Tx) error {
	meta, err := tx.CreateBucket(metaBucket)
	if err != nil {
		return err
	}
	if _, err := tx.CreateBucket(recordBucket); err != nil {
		return err
	}
	if err := meta.Put(formatKey, []byte(strconv.Itoa(currentFormat))); err != nil {
		return err
	}
	return meta.Put(countKey, []byte("0"))
}

// SyncFolder makes a new file's name as safe as its content.
func SyncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // Windows cannot sync a folder.
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func (s *Store) read(tx *bolt.Tx, path string, load Loader) error {
	meta := tx.Bucket(metaBucket)
	records := tx.Bucket(recordBucket)
	if meta == nil {
		return damaged(path, errors.New("it is not a stompsh file"))
	}
	format, err := strconv.Atoi(string(meta.Get(formatKey)))
	if err == nil && format > currentFormat {
		return fmt.Errorf("%s has format %d, and this stompsh reads up to %d; use a newer stompsh",
			path, format, currentFormat)
	}
	if format < 1 || records == nil {
		return damaged(path, errors.New("it has no format version, or no records"))
	}
	if err := meta.ForEach(checkMetaKey); err != nil {
		return damaged(path, err)
	}
	crashed := meta.Get(openKey) != nil
	err = records.ForEach(func(key, value []byte) error {
		s.count++
		if len(value) < checksumSize || binary.BigEndian.Uint32(value) != checksum(key, value[checksumSize:]) {
			return errors.New("a record fails its checksum")
		}
		return load(string(key), value[checksumSize:], crashed)
	})
	if err != nil {
		return damaged(path, err)
	}
	if string(meta.Get(countKey)) != strconv.Itoa(s.count) {
		return damaged(path, errors.New("records are missing"))
	}
	return nil
}

func checkMetaKey(key, _ []byte) error {
	if !bytes.Equal(key, formatKey) && !bytes.Equal(key, countKey) && !bytes.Equal(key, openKey) {
		return errors.New("its meta bucket has an unknown key")
	}
	return nil
}
