package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
)

// retryEvery is how often a commit that has failed is tried again.
const retryEvery = time.Second

// Encoder appends a record's data. It is called later, on the store's goroutine.
type Encoder func([]byte) []byte

// Store accepts changes without blocking, and commits them in the background. All the changes that
// arrive during one commit go into the next.
type Store struct {
	// Recovery is a warning for the user if Open had to fall back to an earlier commit. It is empty otherwise.
	Recovery string

	db      *bolt.DB
	running sync.WaitGroup
	wake    chan struct{}
	// count is the number of records in the file. Once Open has returned, only run's goroutine uses it.
	count int
	// scratch is an empty buffer with room for the values of an ordinary commit. It too is only for run's goroutine.
	scratch []byte

	mu sync.Mutex // guards the rest
	// staged holds the changes of the operation in progress, and pending those of finished ones.
	// A nil Encoder deletes the record.
	staged, pending map[string]Encoder
	waiters         []func(error)
	// busy is true while a commit is running or waiters have yet to be called. Then must not overtake them.
	busy    bool
	closing bool
	failure error
}

func newStore(db *bolt.DB) *Store {
	return &Store{
		db:      db,
		wake:    make(chan struct{}, 1),
		scratch: make([]byte, 0, 1<<20),
		staged:  map[string]Encoder{},
		pending: map[string]Encoder{},
	}
}

// Put stages a record or, if encode is nil, its deletion. Nothing is written before Release.
func (s *Store) Put(key string, encode Encoder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.staged[key] = encode
}

// Release lets the staged changes be committed. They all go into one transaction, so a crash cannot
// lose a message that is moving from one queue to another.
func (s *Store) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.staged) > 0 {
		maps.Copy(s.pending, s.staged)
		s.staged = emptied(s.staged)
		s.signal()
	}
}

// emptied reuses a map unless it is large, because clearing one costs as much as it ever held.
func emptied(changes map[string]Encoder) map[string]Encoder {
	if len(changes) > 256 {
		return map[string]Encoder{}
	}
	clear(changes)
	return changes
}

func (s *Store) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Then calls done once all that has been released is on disk, or has failed to get there. Calls
// come in order, and at once if there is nothing to wait for.
func (s *Store) Then(done func(error)) {
	s.mu.Lock()
	if len(s.pending) == 0 && !s.busy {
		s.mu.Unlock()
		done(nil)
		return
	}
	defer s.mu.Unlock()
	s.waiters = append(s.waiters, done)
	s.signal()
}

// Failure returns the last commit's error.
func (s *Store) Failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

func (s *Store) run() {
	var retry <-chan time.Time
	for {
		select {
		case <-s.wake:
		case <-retry:
		}
		s.mu.Lock()
		changes := s.pending
		waiters := s.waiters
		closing := s.closing
		s.pending = map[string]Encoder{}
		s.waiters = nil
		s.busy = true
		s.mu.Unlock()

		err := s.commit(changes)
		s.mu.Lock()
		s.failure = err // This comes first, so that Failure agrees with what the waiters are told.
		s.mu.Unlock()
		for _, done := range waiters {
			done(err)
		}

		s.mu.Lock()
		s.busy = len(s.waiters) > 0
		retry = nil
		if err != nil {
			maps.Copy(changes, s.pending) // Newer changes replace the failed ones for the same key.
			s.pending = changes
			retry = time.After(retryEvery)
		}
		s.mu.Unlock()
		if closing {
			return
		}
	}
}

func (s *Store) commit(changes map[string]Encoder) error {
	if len(changes) == 0 {
		return nil
	}
	count := s.count
	err := s.db.Update(func(tx *bolt.Tx) error {
		added, err := s.write(tx.Bucket(recordBucket), changes)
		if err != nil {
			return err
		}
		count += added
		// A file of an earlier format becomes one of this format with the first records that this release writes to it.
		if err := tx.Bucket(metaBucket).Put(formatKey, []byte(strconv.Itoa(currentFormat))); err != nil {
			return err
		}
		return tx.Bucket(metaBucket).Put(countKey, []byte(strconv.Itoa(count)))
	})
	if err != nil {
		return err
	}
	s.count = count
	return nil
}

// write applies changes to the bucket, and returns by how many records it has grown.
func (s *Store) write(records *bolt.Bucket, changes map[string]Encoder) (added int, _ error) {
	records.FillPercent = 0.9 // Most new keys sort last, so pages need little spare room.
	lastKey, _ := records.Cursor().Last()
	// bbolt needs each value until the transaction ends, so they follow each other in one buffer.
	values := s.scratch
	// bbolt splits pages only when the transaction ends, and inserting into the middle of a huge
	// page is slow. So the keys are written in order.
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		key := []byte(name)
		if bytes.Compare(key, lastKey) <= 0 && records.Get(key) != nil {
			added--
		}
		encode := changes[name]
		if encode == nil {
			if err := records.Delete(key); err != nil {
				return 0, err
			}
			continue
		}
		value := encode(append(values, make([]byte, checksumSize)...))
		binary.BigEndian.PutUint32(value, checksum(key, value[checksumSize:]))
		if err := records.Put(key, value); err != nil {
			return 0, err
		}
		values = value[len(value):]
		added++
	}
	return added, nil
}

// Close commits what has been released, and closes the file. With keepCrashMark, the next Open
// reports a crash to its Loader, as if the store had not been closed.
func (s *Store) Close(keepCrashMark bool) error {
	s.mu.Lock()
	s.closing = true
	s.signal()
	s.mu.Unlock()
	s.running.Wait()
	err := s.Failure()
	if err == nil && !keepCrashMark {
		err = s.db.Update(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Delete(openKey) })
	}
	return errors.Join(err, s.db.Close())
}
