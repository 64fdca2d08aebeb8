package main

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"strconv"
)

// openJournal returns the requests that earlier processes have finished, and the file
// to append further ones to, a line each. It outlives a process, though not a power cut.
func openJournal(path string) (*os.File, map[int]bool, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	whole := bytes.LastIndexByte(text, '\n') + 1
	done := map[int]bool{}
	for line := range bytes.FieldsSeq(text[:whole]) {
		request, err := strconv.Atoi(string(line))
		if err != nil {
			return nil, nil, err
		}
		done[request] = true
	}
	if whole < len(text) { // a kill has cut the last line short
		if err := os.Truncate(path, int64(whole)); err != nil {
			return nil, nil, err
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	return file, done, err
}
