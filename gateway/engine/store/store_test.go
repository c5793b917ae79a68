package store

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func open(dir string) (*Store, map[string]string, error) {
	records := map[string]string{}
	s, err := Open(dir, func(key string, data []byte, _ bool) error {
		records[key] = string(data)
		return nil
	})
	return s, records, err
}

// commit writes the changes to the store and to records. An empty value deletes.
func commit(t *testing.T, s *Store, records, changes map[string]string) {
	t.Helper()
	for key, value := range changes {
		if value == "" {
			delete(records, key)
			s.Put(key, nil)
		} else {
			records[key] = value
			s.Put(key, func(b []byte) []byte { return append(b, value...) })
		}
	}
	s.Release()
	done := make(chan error)
	s.Then(func(err error) { go func() { done <- err }() })
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}

func TestAnUndamagedFileAlwaysOpens(t *testing.T) {
	t.Parallel()
	checkReopening(t, 8)
}

func checkReopening(t *testing.T, rounds int) {
	dir := t.TempDir()
	random := rand.New(rand.NewPCG(1, 1))
	want := map[string]string{}
	for range rounds {
		s, got, err := open(dir)
		if err != nil || !maps.Equal(got, want) || s.Recovery != "" {
			t.Fatalf("%d of %d records, %v", len(got), len(want), err)
		}
		changes := map[string]string{}
		first := random.IntN(3000)
		scale := random.IntN(2) // With 0 every value is empty, so the round only deletes.
		for i := range random.IntN(1500) {
			changes[fmt.Sprintf("%05d", first+i)] = strings.Repeat("x", scale*random.IntN(1+random.IntN(6000)))
		}
		commit(t, s, want, changes)
		if err := s.Close(false); err != nil {
			t.Fatal(err)
		}
	}
}

func TestOneFlippedBitIsHarmlessOrRefusedOrReported(t *testing.T) {
	t.Parallel()
	checkFlippedBits(t, 50)
}

// checkFlippedBits damages a file by one bit at a time. With flips at 0 it tries the first 128 bytes of every page in full.
func checkFlippedBits(t *testing.T, flips int) {
	dir := t.TempDir()
	path := filepath.Join(dir, fileName)
	s, records, err := open(dir)
	if err != nil {
		t.Fatal(err)
	}
	var previous map[string]string
	for i := range 60 {
		previous = maps.Clone(records)
		commit(t, s, records, map[string]string{fmt.Sprintf("key%03d", i): strings.Repeat("x", 200+i/59*5000)})
	}
	good, _ := os.ReadFile(path) // as a crash would leave it
	_ = s.Close(false)

	var bits []int
	for bit := range 8 * len(bytes.TrimRight(good, "\x00")) {
		if bit/8%pageSize < 128 {
			bits = append(bits, bit)
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	if flips > 0 {
		random.Shuffle(len(bits), func(i, j int) { bits[i], bits[j] = bits[j], bits[i] })
		bits = bits[:flips]
	}
	for range len(bits) / 4 {
		bits = append(bits, random.IntN(8*len(good)))
	}
	outcomes := map[string]int{}
	for _, bit := range bits {
		bad := bytes.Clone(good)
		bad[bit/8] ^= 1 << (bit % 8)
		if err := os.WriteFile(path, bad, 0o600); err != nil {
			t.Fatal(err)
		}
		s, got, err := open(dir)
		if err != nil {
			outcomes["refused"]++
			if after, _ := os.ReadFile(path); !bytes.Equal(after, bad) {
				t.Fatalf("bit %d: the refused file was changed", bit)
			}
			continue
		}
		want, outcome := records, "whole"
		if s.Recovery != "" {
			want, outcome = previous, "fell back"
		}
		outcomes[outcome]++
		if !maps.Equal(got, want) {
			t.Fatalf("bit %d: %s, with %d records", bit, outcome, len(got))
		}
		// Damage that was let through must not show at a later commit either.
		commit(t, s, got, map[string]string{"key000": "", "key030": "", "key058": "", "new": strings.Repeat("y", 9000)})
		_ = s.Close(false)
		s, after, err := open(dir)
		if err != nil || !maps.Equal(after, got) {
			t.Fatalf("bit %d: after a commit: %v", bit, err)
		}
		_ = s.Close(false)
	}
	t.Log(outcomes)
	if len(outcomes) != 3 {
		t.Fatal("not every outcome was met")
	}
}
