//go:build libfabric

package main

// #include "provider.h"
import "C"
import (
	"context"
	"log/slog"
	"unsafe"
)

// logger writes to libfabric's log, whose settings decide what is shown.
var logger = slog.New(logHandler{})

// A logHandler makes one line of a record, with attrs before the record's own.
type logHandler struct{ attrs string }

func logLevel(level slog.Level) C.enum_fi_log_level {
	switch {
	case level >= slog.LevelWarn:
		return C.FI_LOG_WARN
	case level >= slog.LevelInfo:
		return C.FI_LOG_INFO
	}
	return C.FI_LOG_DEBUG
}

func (logHandler) Enabled(_ context.Context, level slog.Level) bool {
	return bool(C.weft_log_enabled(logLevel(level)))
}

func (h logHandler) Handle(_ context.Context, r slog.Record) error {
	line := r.Message + h.attrs
	for a := range r.Attrs {
		line += " " + a.String()
	}
	text := C.CString(line)
	defer C.free(unsafe.Pointer(text))
	C.weft_log(logLevel(r.Level), text)
	return nil
}

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, a := range attrs {
		h.attrs += " " + a.String()
	}
	return h
}

func (h logHandler) WithGroup(string) slog.Handler { return h }
