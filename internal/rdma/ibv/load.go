//go:build linux && (amd64 || arm64) && !portable

package ibv

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/ebitengine/purego"

	"github.com/weft-fabric/weft/internal/ccall"
	"github.com/weft-fabric/weft/internal/errno"
	"github.com/weft-fabric/weft/internal/rdma"
)

// A library holds the functions of the control path, for which the cost of
// reflection does not count.
type library struct {
	errno uintptr

	forkInit       func() int32
	deviceList     func(count *int32) **cDevice
	freeDeviceList func(**cDevice)
	openDevice     func(*cDevice) *cContext
	closeDevice    func(*cContext) int32
	getAlert       func(*cContext, *cAlert) int32
	ackAlert       func(*cAlert)
	queryDevice    func(*cContext, *cDeviceAttr) int32
	queryPort      func(*cContext, uint8, *cPortAttr) int32
	allocPD        func(*cContext) handle
	deallocPD      func(handle) int32
	regDMABuf      func(pd handle, offset uint64, size int, iova uint64, fd int32, access rdma.Access) *cMR // nil before rdma-core 34
	createChannel  func(*cContext) *cCompChannel
	destroyChannel func(*cCompChannel) int32
	createCQ       func(c *cContext, depth int32, user uintptr, channel *cCompChannel, vector int32) handle
	destroyCQ      func(handle) int32
	createSRQ      func(pd handle, attr *cSRQAttr) handle
	destroySRQ     func(handle) int32
	createQP       func(pd handle, attr *cQPInitAttr) *cQP
	modifyQP       func(qp *cQP, attr *cQPAttr, mask int32) int32
	queryQP        func(qp *cQP, attr *cQPAttr, mask int32, made *cQPInitAttr) int32
	destroyQP      func(*cQP) int32
	createAH       func(pd handle, path *rdma.Path) handle
	destroyAH      func(handle) int32

	getCQEvent, ackCQEvents, regMR, deregMR uintptr

	createEvents  func() *cEventChannel
	destroyEvents func(*cEventChannel)
	getEvent      func(*cEventChannel, **cEvent) int32
	ackEvent      func(*cEvent) int32
	createID      func(events *cEventChannel, id **cID, user uintptr, service rdma.Service) int32
	destroyID     func(*cID) int32
	migrateID     func(*cID, *cEventChannel) int32
	setOption     func(id *cID, level, name int32, value []byte, size int) int32
	bind          func(*cID, *cSockaddr) int32
	listen        func(id *cID, backlog int32) int32
	resolveAddr   func(id *cID, from, to *cSockaddr, milliseconds int32) int32
	resolveRoute  func(id *cID, milliseconds int32) int32
	initQPAttr    func(id *cID, attr *cQPAttr, mask *int32) int32
	connect       func(*cID, *cParams) int32
	establish     func(*cID) int32
	accept        func(*cID, *cParams) int32
	reject        func(id *cID, private []byte, size uint8) int32

	queueBytes atomic.Uint64
	hasIWARP   atomic.Bool // as listing the devices has shown

	mu      sync.Mutex // guards devices
	devices map[*cDevice]*device
}

var loaded = sync.OnceValues(func() (rdma.Library, error) { return load("libibverbs.so.1", "librdmacm.so.1") })

// Load returns the process's one library. Its error names what could not be loaded.
func Load() (rdma.Library, error) { return loaded() }

// A loader looks up symbols in one shared object, and keeps its first error.
type loader struct {
	file   string
	handle uintptr
	err    error
}

func open(file string) *loader {
	h, err := ccall.Open(file, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		err = errno.NoData.Wrap(fmt.Errorf("the library %s is missing: %w", file, err))
	}
	return &loader{file, h, err}
}

func (l *loader) find(name string) (address uintptr) {
	if l.err == nil {
		if address, l.err = purego.Dlsym(l.handle, name); l.err != nil {
			l.err = errno.NoData.With(fmt.Sprintf("the library %s is too old: it lacks %s", l.file, name))
		}
	}
	return address
}

func bind[F any](l *loader, f *F, name string) {
	if address := l.find(name); l.err == nil {
		purego.RegisterFunc(f, address)
	}
}

func load(verbsFile, cmFile string) (rdma.Library, error) {
	l := &library{devices: map[*cDevice]*device{}}
	v := open(verbsFile)
	l.errno = v.find("__errno_location")
	bind(v, &l.deviceList, "ibv_get_device_list")
	bind(v, &l.freeDeviceList, "ibv_free_device_list")
	bind(v, &l.openDevice, "ibv_open_device")
	bind(v, &l.closeDevice, "ibv_close_device")
	bind(v, &l.getAlert, "ibv_get_async_event")
	bind(v, &l.ackAlert, "ibv_ack_async_event")
	bind(v, &l.queryDevice, "ibv_query_device")
	bind(v, &l.queryPort, "ibv_query_port")
	bind(v, &l.allocPD, "ibv_alloc_pd")
	bind(v, &l.deallocPD, "ibv_dealloc_pd")
	l.regMR, l.deregMR = v.find("ibv_reg_mr_iova"), v.find("ibv_dereg_mr")
	bind(v, &l.forkInit, "ibv_fork_init")
	bind(v, &l.createChannel, "ibv_create_comp_channel")
	bind(v, &l.destroyChannel, "ibv_destroy_comp_channel")
	bind(v, &l.createCQ, "ibv_create_cq")
	bind(v, &l.destroyCQ, "ibv_destroy_cq")
	bind(v, &l.createSRQ, "ibv_create_srq")
	bind(v, &l.destroySRQ, "ibv_destroy_srq")
	bind(v, &l.createQP, "ibv_create_qp")
	bind(v, &l.modifyQP, "ibv_modify_qp")
	bind(v, &l.queryQP, "ibv_query_qp")
	bind(v, &l.destroyQP, "ibv_destroy_qp")
	bind(v, &l.createAH, "ibv_create_ah")
	bind(v, &l.destroyAH, "ibv_destroy_ah")
	l.getCQEvent, l.ackCQEvents = v.find("ibv_get_cq_event"), v.find("ibv_ack_cq_events")
	optional := *v
	bind(&optional, &l.regDMABuf, "ibv_reg_dmabuf_mr")

	cm := open(cmFile)
	bind(cm, &l.createEvents, "rdma_create_event_channel")
	bind(cm, &l.destroyEvents, "rdma_destroy_event_channel")
	bind(cm, &l.getEvent, "rdma_get_cm_event")
	bind(cm, &l.ackEvent, "rdma_ack_cm_event")
	bind(cm, &l.createID, "rdma_create_id")
	bind(cm, &l.destroyID, "rdma_destroy_id")
	bind(cm, &l.migrateID, "rdma_migrate_id")
	bind(cm, &l.setOption, "rdma_set_option")
	bind(cm, &l.bind, "rdma_bind_addr")
	bind(cm, &l.listen, "rdma_listen")
	bind(cm, &l.resolveAddr, "rdma_resolve_addr")
	bind(cm, &l.resolveRoute, "rdma_resolve_route")
	bind(cm, &l.initQPAttr, "rdma_init_qp_attr")
	bind(cm, &l.connect, "rdma_connect")
	bind(cm, &l.establish, "rdma_establish")
	bind(cm, &l.accept, "rdma_accept")
	bind(cm, &l.reject, "rdma_reject")
	if err := cmp.Or(v.err, cm.err); err != nil {
		return nil, err
	}
	return l, nil
}

// create calls a function that fails by returning null and setting errno.
func create[T comparable](l *library, name string, f func() T) (T, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	code := l.errnoLocation()
	*code = 0
	var null T
	if made := f(); made != null {
		return made, nil
	}
	return null, os.NewSyscallError(name, cmp.Or(syscall.Errno(*code), syscall.EIO))
}

// do calls a function that fails by returning other than zero and setting errno.
func (l *library) do(name string, f func() int32) error {
	_, err := create(l, name, func() bool { return f() == 0 })
	return err
}

// check takes the result of a function that returns an error number, of either sign.
func check(name string, result int32) error {
	if result == 0 {
		return nil
	}
	return os.NewSyscallError(name, syscall.Errno(max(result, -result)))
}
