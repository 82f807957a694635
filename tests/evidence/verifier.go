// An independent verifier, written from docs/log.md on Go's sumdb packages.
// Usage: verifier PUBLIC-KEY EXPORT-FOLDER PROOF-FILE
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func lines(path string) [][]byte {
	return bytes.Split(bytes.TrimSuffix(must(os.ReadFile(path)), []byte("\n")), []byte("\n"))
}

func checkpoint(key note.Verifier, signed []byte) (int64, tlog.Hash) {
	text := strings.Split(must(note.Open(signed, note.VerifierList(key))).Text, "\n")
	if text[0] != key.Name() {
		check(fmt.Errorf("the origin is %q", text[0]))
	}
	return must(strconv.ParseInt(text[1], 10, 64)), must(tlog.ParseHash(text[2]))
}

func main() {
	key, folder := must(note.NewVerifier(os.Args[1])), os.Args[2]

	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, err error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return
	})
	entries := lines(filepath.Join(folder, "entries.jsonl"))
	for position, entry := range entries {
		stored = append(stored, must(tlog.StoredHashes(int64(position), entry, reader))...)
	}
	paths := append(must(filepath.Glob(filepath.Join(folder, "history", "*"))), filepath.Join(folder, "checkpoint"))
	for _, path := range paths {
		if size, root := checkpoint(key, must(os.ReadFile(path))); size > 0 && must(tlog.TreeHash(size, reader)) != root {
			check(fmt.Errorf("the entries do not have the root of %s", path))
		}
	}

	proof := lines(os.Args[3])
	var header struct{ Checkpoint string }
	check(json.Unmarshal(proof[0], &header))
	size, root := checkpoint(key, []byte(header.Checkpoint))
	for _, line := range proof[1:] {
		var inclusion struct {
			Position int64
			Entry    string
			Path     tlog.RecordProof
		}
		check(json.Unmarshal(line, &inclusion))
		check(tlog.CheckRecord(inclusion.Path, size, root, inclusion.Position, tlog.RecordHash([]byte(inclusion.Entry))))
	}
	fmt.Printf("%d entries, %d checkpoints, %d proofs\n", len(entries), len(paths), len(proof)-1)
}
