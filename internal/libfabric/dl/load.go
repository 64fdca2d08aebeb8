//go:build linux && (amd64 || arm64) && !portable

package dl

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/weft-fabric/weft/internal/ccall"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/libfabric"
)

const (
	file = "libfabric.so.1"
	// The versions of the API that Weft asks for. From 1.18 on, efa uses its device's RDMA unasked.
	oldest, newest = 1<<16 | 9, 1<<16 | 20
)

type library struct {
	getInfo, freeInfo, fabric, strerror, currentVersion function
	getenv, setenv, unsetenv, dladdr                    function

	has, version uint32 // the library's own, and that which is asked for
	caches       bool   // it may keep a region registered after it is closed
}

var loaded = sync.OnceValues(func() (libfabric.Library, error) { return load(file) })

// Load returns the process's one library. Its error names what could not be loaded.
func Load() (libfabric.Library, error) { return loaded() }

func load(file string) (libfabric.Library, error) {
	defer keepSignals()()
	_, err := ccall.Open(file, purego.RTLD_NOW|0x4)                   // RTLD_NOLOAD
	l := &library{caches: err == nil && os.Getenv(cacheCount) != "0"} // a C part of the program may have started it
	handle, err := ccall.Open(file, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, errno.NoData.Wrap(fmt.Errorf("the library %s is missing: %w", file, err))
	}
	for name, f := range map[string]*function{
		"fi_getinfo": &l.getInfo, "fi_freeinfo": &l.freeInfo, "fi_fabric": &l.fabric, "fi_strerror": &l.strerror, "fi_version": &l.currentVersion,
		"getenv": &l.getenv, "setenv": &l.setenv, "unsetenv": &l.unsetenv, "dladdr": &l.dladdr,
	} {
		address, err := purego.Dlsym(handle, name)
		if err != nil {
			return nil, errno.NoData.With(fmt.Sprintf("the library %s lacks %s", file, name))
		}
		*f = function(address)
	}
	l.has = uint32(l.currentVersion.call())
	if l.version = min(l.has, newest); l.has < oldest {
		return nil, errno.NoData.With(fmt.Sprintf("%v is too old: Weft needs 1.9", l))
	}
	if err := l.start(); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *library) String() string { return fmt.Sprintf("libfabric %d.%d", l.has>>16, l.has&0xffff) }

const cacheCount, rxmShares = "FI_MR_CACHE_MAX_COUNT", "FI_OFI_RXM_USE_SRX"

// start has libfabric read its settings and load its providers, which it does at the first call.
func (l *library) start() error {
	var place cPlace
	l.dladdr.call(uintptr(l.getInfo), uintptr(unsafe.Pointer(&place)))
	usual := filepath.Join(filepath.Dir(unix.BytePtrToString(place.file)), "libfabric")
	path, cleanUp, err := pathWithoutWeft(os.Getenv("FI_PROVIDER_PATH"), usual)
	defer cleanUp()
	if err != nil {
		return errno.NoData.Wrap(fmt.Errorf("cannot hide Weft's own provider from libfabric: %w", err))
	}
	for name, value := range map[string]string{
		"FI_PROVIDER_PATH": path,
		// Weft has made the choice, and the list may have names that only it knows.
		"FI_PROVIDER": "",
		// A cache would leave peers their access to a closed region. Nor does it see Go give pages back.
		"FI_MR_CACHE_MONITOR": "disabled",
	} {
		defer l.override(name, value)()
	}
	// This stays, since cxi turns the cache back on for each domain that finds it unset.
	if !l.caches {
		l.override(cacheCount, "0")
	}
	// Without a shared receive queue, ofi_rxm crashes if a message has just arrived on a connection that it
	// closes: it posts the buffer again on what it has freed. It reads this for each endpoint, so it stays.
	if os.Getenv(rxmShares) == "" {
		l.override(rxmShares, "1")
	}
	var list *cInfo
	if l.getInfo.call(uintptr(l.version), 0, 0, flagAttrOnly, 0, uintptr(unsafe.Pointer(&list))) == 0 {
		l.freeInfo.call(uintptr(unsafe.Pointer(list)))
	}
	return nil
}

// override sets a variable for C alone, or unsets it if the value is empty.
func (l *library) override(name, value string) (undo func()) {
	set := func(value string, present bool) {
		if present {
			l.setenv.call(uintptr(unsafe.Pointer(cString(name))), uintptr(unsafe.Pointer(cString(value))), 1)
		} else {
			l.unsetenv.call(uintptr(unsafe.Pointer(cString(name))))
		}
	}
	old, was := l.getenv.text(uintptr(unsafe.Pointer(cString(name))))
	set(value, value != "")
	return func() { set(old, was) }
}
