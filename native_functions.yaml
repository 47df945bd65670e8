# Tenon's operators, in ATen's schema syntax. docs/adding-an-operator.md describes the keys.
#
# Each section is named after the folder of src/native/ops that implements its entries. A gradient
# stands directly after its forward operator.

# ==================================================================================================
# views
# Unless an entry says otherwise, its result shares the elements of self.
# ==================================================================================================

# Reshaping
- func: as_strided(Tensor(a) self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None) -> Tensor(a)
  doc: A view with these sizes, strides and storage offset. It must lie within self's storage.
  variants: [function, method]
  tags: [reads_strides, selects]
- func: alias(Tensor(a) self) -> Tensor(a)
  doc: A new tensor that shares self's elements, with the same sizes and strides.
  variants: [function, method]
  tags: [selects]
- func: detach(Tensor(a) self) -> Tensor(a)
  alias_of: alias
  doc: A view of all of self, without its history. It requires no gradient.
  native: detach
- func: lift_fresh(Tensor(a) self) -> Tensor(a)
  doc: A view of all of self.
  native: alias
  tags: [selects]
- func: view(Tensor(a) self, SymInt[] size) -> Tensor(a)
  doc: >
    A view of the elements in another shape, where one size may be -1. Throws if the strides do not
    allow it.
  variants: [method]
  tags: [selects]
- func: view.dtype(Tensor(a) self, ScalarType dtype) -> Tensor(a)
  doc: >
    A view of the same bytes as another dtype. If the element size differs, the last size scales to
    match.
  variants: [method]
  tags: [reads_strides]
- func: _unsafe_view(Tensor self, SymInt[] size) -> Tensor
  alias_of: view
  variants: [function, out]
  tags: [view, selects]
- func: reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)
  doc: >
    The elements in another shape. The result is a view if the strides allow it, and otherwise a
    copy.
  variants: [function, method]
  tags: [selects]
- func: view_as(Tensor(a) self, Tensor other) -> Tensor(a)
  doc: A view of self in the shape of other.
  variants: [method]
  flags: [mixed_devices]
  tags: [selects]
  shape_only: [other]
- func: reshape_as(Tensor(a) self, Tensor other) -> Tensor(a)
  doc: Reshapes self to the shape of other.
  variants: [method]
  flags: [mixed_devices]
  tags: [selects]
  shape_only: [other]
- func: flatten.using_ints(Tensor(a) self, int start_dim=0, int end_dim=-1) -> Tensor(a)
  doc: Reshapes the dimensions from start_dim to end_dim into one.
  variants: [function, method]
  tags: [selects]
- func: unflatten.int(Tensor(a) self, int dim, SymInt[] sizes) -> Tensor(a)
  doc: Splits dim into these sizes.
  variants: [function, method]
  tags: [selects]
- func: ravel(Tensor(a) self) -> Tensor(a)
  doc: The elements as a contiguous vector.
  variants: [function, method]
  tags: [selects]

# Broadcasting
- func: expand(Tensor(a) self, SymInt[] size, *, bool implicit=False) -> Tensor(a)
  doc: >
    A view that broadcasts self to these sizes, with a stride of 0 in each repeated dimension. A
    size of -1 keeps self's.
  variants: [method]
  tags: [selects]
- func: expand_as(Tensor(a) self, Tensor other) -> Tensor(a)
  doc: Expands self to the shape of other.
  variants: [method]
  flags: [mixed_devices]
  tags: [selects]
  shape_only: [other]
- func: broadcast_to(Tensor(a) self, SymInt[] size) -> Tensor(a)
  doc: Another name for `expand`.
  variants: [function, method]
  tags: [selects]
- func: broadcast_tensors(Tensor[] tensors) -> Tensor[]
  doc: Views of the tensors, broadcast to their common shape.
  flags: [mixed_devices]
  tags: [view, selects]
- func: meshgrid(Tensor[] tensors) -> Tensor[]
  doc: >
    Views that broadcast the i-th vector along dimension i of a common grid. An indexing of "xy"
    swaps the first two dimensions.
  tags: [view, selects]
- func: meshgrid.indexing(Tensor[] tensors, *, str indexing) -> Tensor[]
  like: meshgrid

# Reordering, adding and dropping dimensions
- func: permute(Tensor(a) self, int[] dims) -> Tensor(a)
  doc: Reorders the dimensions.
  variants: [function, method]
  tags: [selects]
- func: movedim.intlist(Tensor(a) self, int[] source, int[] destination) -> Tensor(a)
  doc: >
    A view that moves the source dimensions to the destinations. The other dimensions keep their
    order.
  variants: [function, method]
  tags: [selects]
- func: movedim.int(Tensor(a) self, int source, int destination) -> Tensor(a)
  like: movedim.intlist
- func: moveaxis.intlist(Tensor(a) self, int[] source, int[] destination) -> Tensor(a)
  alias_of: movedim.intlist
- func: moveaxis.int(Tensor(a) self, int source, int destination) -> Tensor(a)
  alias_of: movedim.int
- func: transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)
  doc: Swaps two dimensions.
  variants: [function, method]
  tags: [selects]
- func: swapdims(Tensor(a) self, int dim0, int dim1) -> Tensor(a)
  alias_of: transpose.int
- func: swapaxes(Tensor(a) self, int axis0, int axis1) -> Tensor(a)
  alias_of: transpose.int
- func: t(Tensor(a) self) -> Tensor(a)
  doc: Transposes a matrix. A vector or a scalar is unchanged.
  variants: [function, method]
  tags: [selects]
- func: mT(Tensor(a) self) -> Tensor(a)
  doc: A view with the last two dimensions swapped.
  variants: [method]
  tags: [selects]
- func: mH(Tensor(a) self) -> Tensor(a)
  doc: A view with the last two dimensions swapped, and conjugated.
  variants: [method]
  tags: [selects]
- func: adjoint(Tensor(a) self) -> Tensor(a)
  like: mH
  variants: [function, method]
  native: mH
- func: numpy_T(Tensor(a) self) -> Tensor(a)
  doc: A view with the dimensions reversed, which is `self.T` in Python.
  variants: [method]
  tags: [selects]

- func: matrix_H(Tensor(a) self) -> Tensor(a)
  doc: A view of a matrix's conjugate transpose.
  variants: [method]
  tags: [selects]
- func: squeeze(Tensor(a) self) -> Tensor(a)
  doc: Drops the dimensions of size 1. If dim is given, only those among it are dropped.
  variants: [function, method]
  tags: [selects]
- func: squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)
  like: squeeze
- func: squeeze.dims(Tensor(a) self, int[] dim) -> Tensor(a)
  like: squeeze
- func: unsqueeze(Tensor(a) self, int dim) -> Tensor(a)
  doc: Inserts a dimension of size 1.
  variants: [function, method]
  tags: [selects]
- func: atleast_1d(Tensor self) -> Tensor
  doc: Views a scalar as shape [1], and returns any other tensor as it is.
  tags: [view, selects]
- func: atleast_1d.Sequence(Tensor[] tensors) -> Tensor[]
  doc: Applies atleast_1d to each tensor.
  tags: [view, selects]
- func: atleast_2d(Tensor self) -> Tensor
  doc: Views a scalar or a vector as shape [1, N], and returns any other tensor as it is.
  tags: [view, selects]
- func: atleast_2d.Sequence(Tensor[] tensors) -> Tensor[]
  doc: Applies atleast_2d to each tensor.
  tags: [view, selects]
- func: atleast_3d(Tensor self) -> Tensor
  doc: Applies atleast_2d, and then views a matrix as shape [M, N, 1].
  tags: [view, selects]
- func: atleast_3d.Sequence(Tensor[] tensors) -> Tensor[]
  doc: Applies atleast_3d to each tensor.
  tags: [view, selects]

# Slicing
- func: select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)
  doc: A view of the slice at this index along dim, without that dimension.
  variants: [function, method]
  tags: [selects]
- func: slice.Tensor(Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) -> Tensor(a)
  doc: >
    A view of every step-th index from start up to, but not including, end along dim. The bounds are
    clamped as in Python.
  variants: [function, method]
  tags: [selects]
- func: narrow(Tensor(a) self, int dim, SymInt start, SymInt length) -> Tensor(a)
  doc: A view of length consecutive indices along dim, beginning at start.
  variants: [function, method]
  tags: [selects]
- func: narrow.Tensor(Tensor(a) self, int dim, Tensor start, SymInt length) -> Tensor(a)
  doc: Works like narrow, but reads start from a 0-d tensor.
  variants: [function, method]
  tags: [data_dependent, selects]
- func: diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)
  doc: >
    A view of the diagonal of dim1 and dim2, which becomes the last dimension. A positive offset is
    above the main diagonal.
  variants: [function, method]
  tags: [selects]
- func: linalg_diagonal(Tensor(a) A, *, int offset=0, int dim1=-2, int dim2=-1) -> Tensor(a)
  doc: Does what `diagonal` does, by default for the last two dimensions.
  tags: [selects]
- func: unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)
  doc: >
    A view of the sliding windows along a dimension. A new last dimension runs within each window.
  variants: [method]
  tags: [selects]

# Splitting
- func: split.Tensor(Tensor(a -> *) self, SymInt split_size, int dim=0) -> Tensor(a)[]
  doc: Splits self into views of split_size along dim. The last may be shorter.
  variants: [function, method]
  tags: [selects]
- func: split.sizes(Tensor(a -> *) self, SymInt[] split_size, int dim=0) -> Tensor(a)[]
  doc: Splits self into views of these sizes along dim.
  variants: [function, method]
  tags: [selects]
- func: split_with_sizes(Tensor(a -> *) self, SymInt[] split_sizes, int dim=0) -> Tensor(a)[]
  doc: Splits self into views of these sizes along dim.
  variants: [function, method]
  tags: [selects]
- func: chunk(Tensor(a -> *) self, int chunks, int dim=0) -> Tensor(a)[]
  doc: Splits self along dim into at most this many views of equal size. The last may be shorter.
  variants: [function, method]
  tags: [selects]
- func: tensor_split.sections(Tensor(a -> *) self, SymInt sections, int dim=0) -> Tensor(a)[]
  doc: Splits self along dim into a number of views of nearly equal size, or at a list of indices.
  variants: [function, method]
  tags: [selects]
- func: tensor_split.indices(Tensor(a -> *) self, SymInt[] indices, int dim=0) -> Tensor(a)[]
  like: tensor_split.sections
- func: tensor_split.tensor_indices_or_sections(Tensor(a -> *) self, Tensor tensor_indices_or_sections, int dim=0) -> Tensor(a)[]
  like: tensor_split.sections
  flags: [mixed_devices]
  tags: [data_dependent, selects]
- func: hsplit.int(Tensor(a -> *) self, int sections) -> Tensor(a)[]
  doc: >
    Splits self along its columns, or along the only dimension, into equal views or at a list of
    indices.
  variants: [function, method]
  tags: [selects]
- func: hsplit.array(Tensor(a -> *) self, int[] indices) -> Tensor(a)[]
  like: hsplit.int
- func: vsplit.int(Tensor(a -> *) self, int sections) -> Tensor(a)[]
  doc: Splits self along its rows, into equal views or at a list of indices.
  variants: [function, method]
  tags: [selects]
- func: vsplit.array(Tensor(a -> *) self, int[] indices) -> Tensor(a)[]
  like: vsplit.int
- func: dsplit.int(Tensor(a -> *) self, int sections) -> Tensor(a)[]
  doc: Splits self along its third dimension, into equal views or at a list of indices.
  variants: [function, method]
  tags: [selects]
- func: dsplit.array(Tensor(a -> *) self, int[] indices) -> Tensor(a)[]
  like: dsplit.int
- func: unsafe_chunk(Tensor self, int chunks, int dim=0) -> Tensor[]
  doc: Does what `chunk` does.
  variants: [function, method]
  tags: [view, selects]
- func: unsafe_split.Tensor(Tensor self, SymInt split_size, int dim=0) -> Tensor[]
  doc: Does what `split` does.
  variants: [function, method]
  tags: [view, selects]
- func: unbind.int(Tensor(a -> *) self, int dim=0) -> Tensor(a)[]
  doc: A view for each index of dim.
  variants: [function, method]
  tags: [selects]

# Complex numbers

- func: view_as_real(Tensor(a) self) -> Tensor(a)
  doc: A view with a new last dimension that holds the real and the imaginary part.
  dtypes: complex

- func: view_as_complex(Tensor(a) self) -> Tensor(a)
  doc: A view of pairs of floats as complex numbers. The last dimension has size 2 and stride 1.
  dtypes: [float32, float64]
  tags: [reads_strides]

- func: real(Tensor(a) self) -> Tensor(a)
  doc: A view of the real parts, or self if it is real.

- func: imag(Tensor(a) self) -> Tensor(a)
  doc: A view of the imaginary parts. For a conjugated view, the result is a read-only copy.
  dtypes: complex

- func: conj(Tensor(a) self) -> Tensor(a)
  doc: A view that shows the conjugates, or self if it is real.
  variants: [function, method]
  tags: [selects]

- func: _conj(Tensor(a) self) -> Tensor(a)
  alias_of: conj
  variants: [function, method]

- func: resolve_conj(Tensor(a) self) -> Tensor(a)
  doc: A copy of a conjugated view, whose memory holds what the view shows. Otherwise it is self.
  variants: [function, method]
  tags: [selects]

- func: resolve_neg(Tensor(a) self) -> Tensor(a)
  doc: Returns self, since Tenon has no negated views.
  variants: [function, method]
  tags: [selects]

# Changing a tensor's sizes and strides in place
- func: as_strided_(Tensor(a!) self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None) -> Tensor(a!)
  doc: Makes self the view that `as_strided` gives.
  variants: [function, method]
  dtypes: any
  tags: [reads_strides, selects]
- func: squeeze_(Tensor(a!) self) -> Tensor(a!)
  doc: Makes self the view that `squeeze` gives.
  variants: [method]
  dtypes: any
  tags: [selects]
- func: squeeze_.dim(Tensor(a!) self, int dim) -> Tensor(a!)
  like: squeeze_
- func: squeeze_.dims(Tensor(a!) self, int[] dim) -> Tensor(a!)
  like: squeeze_
- func: unsqueeze_(Tensor(a!) self, int dim) -> Tensor(a!)
  doc: Makes self the view that `unsqueeze` gives.
  variants: [method]
  dtypes: any
  tags: [selects]
- func: transpose_(Tensor(a!) self, int dim0, int dim1) -> Tensor(a!)
  doc: Makes self the view that `transpose` gives.
  variants: [method]
  dtypes: any
  tags: [selects]
- func: swapdims_(Tensor(a!) self, int dim0, int dim1) -> Tensor(a!)
  alias_of: transpose_
- func: swapaxes_(Tensor(a!) self, int axis0, int axis1) -> Tensor(a!)
  alias_of: transpose_
- func: t_(Tensor(a!) self) -> Tensor(a!)
  doc: Makes self the view that `t` gives.
  variants: [method]
  dtypes: any
  tags: [selects]
- func: detach_(Tensor(a!) self) -> Tensor(a!)
  doc: Drops the history of self, which becomes a leaf that requires no gradient.
  variants: [function, method]
  dtypes: any
  tags: [selects]
- func: resize_(Tensor(a!) self, SymInt[] size, *, MemoryFormat? memory_format=None) -> Tensor(a!)
  doc: >
    Gives self these sizes, and keeps the bytes of its storage that fit. A tensor over borrowed
    memory cannot grow.
  variants: [method]
  dtypes: [all, complex]
  tags: [reads_strides]
  autogen: [resize, resize.out]
- func: resize_as_(Tensor(a!) self, Tensor the_template, *, MemoryFormat? memory_format=None) -> Tensor(a!)
  doc: >
    Resizes self to the sizes of the_template. With the format Preserve, self also takes its memory
    format.
  variants: [function, method]
  flags: [mixed_devices]
  dtypes: [all, complex]
  tags: [reads_strides]
  shape_only: [the_template]
  autogen: [resize_as, resize_as.out]

# Copies with one part replaced
- func: select_scatter(Tensor self, Tensor src, int dim, SymInt index) -> Tensor
  doc: A copy of self in which src replaces the part that `select` would view.
  variants: [function, method, out]
  dtypes: any
  tags: [fresh, selects]
- func: slice_scatter(Tensor self, Tensor src, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) -> Tensor
  doc: A copy of self in which src replaces the part that `slice` would view.
  variants: [function, method, out]
  dtypes: any
  tags: [fresh, selects]
- func: diagonal_scatter(Tensor self, Tensor src, int offset=0, int dim1=0, int dim2=1) -> Tensor
  doc: A copy of self in which src replaces the part that `diagonal` would view.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh, selects]
- func: as_strided_scatter(Tensor self, Tensor src, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None) -> Tensor
  doc: >
    A copy of self, with the same strides and storage offset, in which src replaces the part that
    `as_strided` would view.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [reads_strides, selects]

# Sizes and strides as operators
- func: sym_size.int(Tensor self, int dim) -> SymInt
  doc: The size of dim.
  shape_only: [self]
  dtypes: any
- func: sym_stride.int(Tensor self, int dim) -> SymInt
  doc: The stride of dim.
  dtypes: any
  tags: [reads_strides]
  shape_only: [self]
- func: sym_numel(Tensor self) -> SymInt
  doc: The number of elements.
  shape_only: [self]
  dtypes: any
- func: sym_storage_offset(Tensor self) -> SymInt
  doc: The storage offset.
  dtypes: any
  tags: [reads_strides]
  shape_only: [self]
- func: sym_is_contiguous(Tensor self, MemoryFormat memory_format=contiguous_format) -> SymBool
  doc: Whether self is contiguous in this memory format.
  tags: [reads_strides]
  shape_only: [self]

# ==================================================================================================
# creation
# Unless the options say otherwise, a result is float32 on the CPU, or has the dtype and the device
# of self.
# ==================================================================================================

# Uninitialised and constant tensors
- func: empty.memory_format(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  doc: An uninitialised tensor.
  variants: [function, out]
  out_name: out
  tags: [fresh]
- func: empty_strided(SymInt[] size, SymInt[] stride, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: An uninitialised tensor with these strides.
  variants: [function, out]
  tags: [fresh]
- func: empty_permuted(SymInt[] size, int[] physical_layout, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: >
    An uninitialised tensor whose dimensions lie in memory in the order of physical_layout, the
    outermost first.
  variants: [function, out]
  tags: [fresh]
- func: zeros(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: A tensor of zeros.
  variants: [function, out]
  tags: [fresh]
- func: ones(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: A tensor of ones.
  variants: [function, out]
  tags: [fresh]
- func: full(SymInt[] size, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: >
    A tensor filled with fill_value. The default dtype is bool, int64 or float32, following that
    value.
  variants: [function, out]
  tags: [fresh]
- func: scalar_tensor(Scalar s, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: A 0-d tensor that holds s.
  variants: [function, out]
  tags: [fresh]
- func: empty_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  doc: An uninitialised tensor with the sizes and the memory layout of self.
  variants: [function, out]
  tags: [fresh]
  shape_only: [self]
- func: new_empty(Tensor self, SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: An uninitialised tensor with the dtype and the device of self.
  variants: [method, out]
  tags: [fresh]
  shape_only: [self]
- func: zeros_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  doc: A tensor of zeros with the sizes and the memory layout of self.
  variants: [function, out]
  tags: [fresh]
  shape_only: [self]
- func: new_zeros(Tensor self, SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: A tensor of zeros with the dtype and the device of self.
  variants: [method, out]
  tags: [fresh]
  shape_only: [self]
- func: ones_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  doc: A tensor of ones with the sizes and the memory layout of self.
  variants: [function, out]
  tags: [fresh]
  shape_only: [self]
- func: new_ones(Tensor self, SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: A tensor of ones with the dtype and the device of self.
  variants: [method, out]
  tags: [fresh]
  shape_only: [self]
- func: full_like(Tensor self, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  doc: A tensor filled with fill_value, with the sizes and the memory layout of self.
  variants: [function, out]
  tags: [fresh]
  shape_only: [self]
- func: new_full(Tensor self, SymInt[] size, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: A tensor filled with fill_value, with the dtype and the device of self.
  variants: [method, out]
  tags: [fresh]
  shape_only: [self]
- func: new_empty_strided(Tensor self, SymInt[] size, SymInt[] stride, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: An uninitialised tensor with these strides, and with the dtype and the device of self.
  variants: [method, out]
  tags: [fresh]
  shape_only: [self]
- func: eye(SymInt n, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: A matrix with ones on its diagonal and zeros elsewhere.
  variants: [function, out]
  tags: [fresh]
- func: eye.m(SymInt n, SymInt m, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: eye

# Ranges and indices
- func: arange(Scalar end, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: >
    The values start, start + step... up to, but not including, end. The default dtype is int64 if
    all three are integers.
  variants: [function, out]
  tags: [fresh]
- func: arange.start(Scalar start, Scalar end, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: arange
  variants: [function]
- func: arange.start_step(Scalar start, Scalar end, Scalar step=1, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: arange
  out_name: start_out
  no_default: [step]
- func: linspace(Scalar start, Scalar end, int steps, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: A vector of steps evenly spaced values from start to end, both included.
  variants: [function, out]
  tags: [fresh]
- func: linspace.Tensor_Tensor(Tensor start, Tensor end, int steps, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: Works like linspace, but start or end is a 0-d tensor. Waits for a GPU that holds one.
  variants: [function, out]
  flags: [mixed_devices]
  dtypes: [all, complex]
  tags: [fresh, data_dependent]
- func: linspace.Tensor_Scalar(Tensor start, Scalar end, int steps, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: linspace.Tensor_Tensor
- func: linspace.Scalar_Tensor(Scalar start, Tensor end, int steps, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: linspace.Tensor_Tensor
- func: logspace(Scalar start, Scalar end, int steps, float base=10.0, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: base to the power of linspace(start, end, steps).
  variants: [function, out]
  tags: [fresh]
- func: logspace.Tensor_Tensor(Tensor start, Tensor end, int steps, float base=10.0, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: Works like logspace, but start or end is a 0-d tensor. Waits for a GPU that holds one.
  variants: [function, out]
  flags: [mixed_devices]
  dtypes: [all, complex]
  tags: [fresh, data_dependent]
- func: logspace.Tensor_Scalar(Tensor start, Scalar end, int steps, float base=10.0, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: logspace.Tensor_Tensor
- func: logspace.Scalar_Tensor(Scalar start, Tensor end, int steps, float base=10.0, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: logspace.Tensor_Tensor
- func: tril_indices(int row, int col, int offset=0, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: The rows and the columns of the elements that `tril` keeps, as [2, count].
  variants: [function, out]
  tags: [fresh]
- func: triu_indices(int row, int col, int offset=0, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: The rows and the columns of the elements that `triu` keeps, as [2, count].
  variants: [function, out]
  tags: [fresh]

# Uniform, normal and integer random numbers
- func: uniform_(Tensor(a!) self, float from=0, float to=1, *, Generator? generator=None) -> Tensor(a!)
  doc: Fills self uniformly from [from, to).
  variants: [method]
  dtypes: [floating, complex]
  tags: [random]
  autogen: [uniform, uniform.out]
- func: normal_(Tensor(a!) self, float mean=0, float std=1, *, Generator? generator=None) -> Tensor(a!)
  doc: Fills self from a normal distribution.
  variants: [method]
  dtypes: [floating, complex]
  tags: [random]
  autogen: [normal_functional]
- func: random_.from(Tensor(a!) self, int from, int? to, *, Generator? generator=None) -> Tensor(a!)
  doc: >
    Fills self with uniform random integers in [from, to). Without to, the range includes the last
    integer up to which the dtype holds all of them.
  variants: [method]
  tags: [random]
  autogen: [random.from, random.from_out]
- func: random_.to(Tensor(a!) self, int to, *, Generator? generator=None) -> Tensor(a!)
  like: random_.from
  autogen: [random.to, random.to_out]
- func: random_(Tensor(a!) self, *, Generator? generator=None) -> Tensor(a!)
  like: random_.from
  autogen: [random, random.out]
- func: rand(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: Random numbers that are uniform in [0, 1).
  variants: [function, out]
  tags: [fresh, random]
- func: rand.generator(SymInt[] size, *, Generator? generator, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: rand
- func: randn(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: Random numbers from the standard normal distribution.
  variants: [function, out]
  tags: [fresh, random]
- func: randn.generator(SymInt[] size, *, Generator? generator, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: randn
- func: rand_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  doc: Random numbers that are uniform in [0, 1), in a tensor like self.
  variants: [function, out]
  tags: [fresh, random]
  shape_only: [self]
- func: rand_like.generator(Tensor self, *, Generator? generator, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  like: rand_like
- func: randn_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  doc: Random numbers from the standard normal distribution, in a tensor like self.
  variants: [function, out]
  tags: [fresh, random]
  shape_only: [self]
- func: randn_like.generator(Tensor self, *, Generator? generator, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  like: randn_like
- func: randint(SymInt high, SymInt[] size, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: >
    Uniform random integers in [low, high), where low is 0 unless it is given. The default dtype is
    int64.
  variants: [function, out]
  tags: [fresh, random]
- func: randint.generator(SymInt high, SymInt[] size, *, Generator? generator, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: randint
- func: randint.low(SymInt low, SymInt high, SymInt[] size, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: randint
- func: randint.low_generator(SymInt low, SymInt high, SymInt[] size, *, Generator? generator, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: randint
- func: randint_like(Tensor self, SymInt high, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  doc: Uniform random integers in [low, high), in a tensor like self. low is 0 unless it is given.
  variants: [function, out]
  tags: [fresh, random]
  shape_only: [self]
- func: randint_like.generator(Tensor self, SymInt high, *, Generator? generator, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  like: randint_like
- func: randint_like.low_dtype(Tensor self, SymInt low, SymInt high, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  like: randint_like
- func: randint_like.low_generator_dtype(Tensor self, SymInt low, SymInt high, *, Generator? generator, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  like: randint_like
- func: randint_like.Tensor(Tensor self, Tensor high, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  doc: Uniform random integers in [0, high), in a tensor like self. high is a 0-d tensor on the CPU.
  variants: [function, out]
  out_name: Tensor_out
  tags: [fresh, random, data_dependent]
  shape_only: [self]
- func: randint_like.Tensor_generator(Tensor self, Tensor high, *, Generator? generator, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  like: randint_like.Tensor

# Other distributions
- func: bernoulli(Tensor self, *, Generator? generator=None) -> Tensor
  doc: >
    Each element is 1 with probability p, and otherwise 0. Without p, self holds the probabilities.
  variants: [function, method, out]
  tags: [fresh, random]
- func: bernoulli.p(Tensor self, float p, *, Generator? generator=None) -> Tensor
  like: bernoulli
  variants: [function, method]
- func: bernoulli.Tensor(Tensor self, Tensor p, *, Generator? generator=None) -> Tensor
  like: bernoulli
  variants: [function, out]
  out_name: Tensor_out
- func: bernoulli_.Tensor(Tensor(a!) self, Tensor p, *, Generator? generator=None) -> Tensor(a!)
  doc: Sets each element of self to 1 with probability p, and otherwise to 0.
  variants: [method]
  tags: [random]
- func: bernoulli_.float(Tensor(a!) self, float p=0.5, *, Generator? generator=None) -> Tensor(a!)
  like: bernoulli_.Tensor
- func: exponential_(Tensor(a!) self, float lambd=1, *, Generator? generator=None) -> Tensor(a!)
  doc: Fills self from the exponential distribution of rate lambd.
  variants: [method]
  dtypes: floating
  tags: [random]
  autogen: [exponential, exponential.out]
- func: cauchy_(Tensor(a!) self, float median=0, float sigma=1, *, Generator? generator=None) -> Tensor(a!)
  doc: Fills self from the Cauchy distribution of this median and scale.
  variants: [method]
  dtypes: floating
  tags: [random]
  autogen: [cauchy, cauchy.out]
- func: log_normal_(Tensor(a!) self, float mean=1, float std=2, *, Generator? generator=None) -> Tensor(a!)
  doc: Fills self with values whose logarithms are normal, with this mean and standard deviation.
  variants: [method]
  dtypes: floating
  tags: [random]
  autogen: [log_normal, log_normal.out]
- func: geometric_(Tensor(a!) self, float p, *, Generator? generator=None) -> Tensor(a!)
  doc: Fills self with the number of trials up to the first success, whose probability is p.
  variants: [method]
  dtypes: numeric
  tags: [random]
  autogen: [geometric, geometric.out]
- func: normal.Tensor_float(Tensor mean, float std=1, *, Generator? generator=None) -> Tensor
  doc: Random numbers from the normal distribution with this mean and standard deviation.
  variants: [function, out]
  tags: [fresh, random]
- func: normal.float_Tensor(float mean, Tensor std, *, Generator? generator=None) -> Tensor
  like: normal.Tensor_float
- func: normal.Tensor_Tensor(Tensor mean, Tensor std, *, Generator? generator=None) -> Tensor
  like: normal.Tensor_float
- func: normal.float_float(float mean, float std, SymInt[] size, *, Generator? generator=None, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: normal.Tensor_float
- func: randperm(SymInt n, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: A random permutation of the integers from 0 to n - 1.
  variants: [function, out]
  tags: [fresh, random]
- func: randperm.generator(SymInt n, *, Generator? generator, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: randperm
- func: multinomial(Tensor self, SymInt num_samples, bool replacement=False, *, Generator? generator=None) -> Tensor
  doc: >
    Draws num_samples indices from each row of self, with probabilities in proportion to its
    elements.
  variants: [function, method, out]
  dtypes: floating
  tags: [fresh, random]

# ==================================================================================================
# elementwise
# Most entries are formulas, which need no C++.
# ==================================================================================================

# Arithmetic
- func: add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  doc: self + alpha * other, with broadcasting and type promotion.
  variants: [function, method, inplace, out]
  operands: [self, other]
  check: check_alpha
  cases:
    - when: alpha.equal(1)
      formula: self + other
    - formula: self + alpha * other
  dtypes: [all, complex]
  tags: [well_conditioned]
- func: add.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  like: add.Tensor
- func: sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  doc: self - alpha * other.
  variants: [function, method, inplace, out]
  operands: [self, other]
  dtypes: [numeric, complex]
  check: check_subtraction
  cases:
    - when: alpha.equal(1)
      formula: self - other
    - formula: self - alpha * other
  tags: [well_conditioned]
- func: sub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  like: sub.Tensor
- func: rsub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  doc: other - alpha * self.
  variants: [function, out]
  out_name: Tensor_out
  operands: [self, other]
  dtypes: [numeric, complex]
  check: check_subtraction
  formula: other - alpha * self
  tags: [well_conditioned]
- func: rsub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  like: rsub.Tensor
- func: mul.Tensor(Tensor self, Tensor other) -> Tensor
  doc: self * other.
  variants: [function, method, inplace, out]
  operands: [self, other]
  formula: self * other
  dtypes: any
  tags: [well_conditioned]
- func: mul.Scalar(Tensor self, Scalar other) -> Tensor
  like: mul.Tensor
- func: div.Tensor(Tensor self, Tensor other) -> Tensor
  doc: self / other. Integers give float32.
  variants: [function, method, inplace, out]
  operands: [self, other]
  result: floating
  formula: self / other
  dtypes: [all, complex]
- func: div.Scalar(Tensor self, Scalar other) -> Tensor
  like: div.Tensor
- func: div.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode) -> Tensor
  doc: >
    self / other, rounded towards zero ("trunc") or down ("floor"). On the CPU an integer division
    by zero throws.
  variants: [function, method, inplace, out]
  out_name: out_mode
  operands: [self, other]
  expected: rounding_mode to be None, "trunc" or "floor"
  cases:
    - when: '!rounding_mode'
      result: floating
      dtypes: [all, complex]
      formula: self / other
    - when: rounding_mode == "trunc"
      dtypes: numeric
      formula: {floating: trunc(self / other), integral: 'quotient(self, other)'}
    - when: rounding_mode == "floor"
      dtypes: numeric
      formula: {floating: 'floor_divide(self, other)', integral: 'floor_quotient(self, other)'}
  tags: [discontinuous]
- func: div.Scalar_mode(Tensor self, Scalar other, *, str? rounding_mode) -> Tensor
  like: div.Tensor_mode
- func: floor_divide(Tensor self, Tensor other) -> Tensor
  doc: self / other, rounded down.
  variants: [function, method, inplace, out]
  inplace_name: Tensor
  operands: [self, other]
  dtypes: numeric
  formula: {floating: 'floor_divide(self, other)', integral: 'floor_quotient(self, other)'}
  tags: [discontinuous]
- func: floor_divide.Scalar(Tensor self, Scalar other) -> Tensor
  like: floor_divide
- func: remainder.Tensor(Tensor self, Tensor other) -> Tensor
  doc: The remainder of a floored division, which has the sign of other.
  variants: [function, method, inplace, out]
  out_name: Tensor_out
  operands: [self, other]
  dtypes: numeric
  formula:
    floating: with_divisor_sign(fmod(self, other), other)
    integral: with_divisor_sign(integer_remainder(self, other), other)
  tags: [discontinuous]
- func: remainder.Scalar(Tensor self, Scalar other) -> Tensor
  like: remainder.Tensor
- func: remainder.Scalar_Tensor(Scalar self, Tensor other) -> Tensor
  like: remainder.Tensor
  variants: [function, out]
- func: fmod.Tensor(Tensor self, Tensor other) -> Tensor
  doc: The remainder of a truncated division, which has the sign of self.
  variants: [function, method, inplace, out]
  out_name: Tensor_out
  operands: [self, other]
  dtypes: numeric
  formula: {floating: 'fmod(self, other)', integral: 'integer_remainder(self, other)'}
  tags: [discontinuous]
- func: fmod.Scalar(Tensor self, Scalar other) -> Tensor
  like: fmod.Tensor
- func: subtract.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  alias_of: sub.Tensor
- func: subtract.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  alias_of: sub.Scalar
  variants: [function, method, inplace]
- func: multiply.Tensor(Tensor self, Tensor other) -> Tensor
  alias_of: mul.Tensor
- func: multiply.Scalar(Tensor self, Scalar other) -> Tensor
  alias_of: mul.Scalar
  variants: [function, method, inplace]
- func: divide.Tensor(Tensor self, Tensor other) -> Tensor
  alias_of: div.Tensor
- func: divide.Scalar(Tensor self, Scalar other) -> Tensor
  alias_of: div.Scalar
  variants: [function, method, inplace]
- func: divide.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode) -> Tensor
  alias_of: div.Tensor_mode
  out_name: out_mode
- func: divide.Scalar_mode(Tensor self, Scalar other, *, str? rounding_mode) -> Tensor
  alias_of: div.Scalar_mode
  variants: [function, method, inplace]
- func: true_divide.Tensor(Tensor self, Tensor other) -> Tensor
  alias_of: div.Tensor
- func: true_divide.Scalar(Tensor self, Scalar other) -> Tensor
  alias_of: div.Scalar
  variants: [function, method, inplace]
- func: pow.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor
  doc: self to the power of exponent.
  variants: [function, method, inplace, out]
  inplace_name: Tensor
  operands: [self, exponent]
  dtypes: [numeric, complex]
  formula: {floating: 'pow(self, exponent)', integral: 'integer_power(self, exponent)'}
- func: pow.Scalar(Scalar self, Tensor exponent) -> Tensor
  like: pow.Tensor_Tensor
  variants: [function, out]
- func: pow.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor
  doc: self to the power of a number, which for integers must not be a negative integer.
  variants: [function, method, inplace, out]
  inplace_name: Scalar
  operands: [self, exponent]
  check: check_exponent
  cases:
    - when: exponent.equal(2)
      formula: self * self
    - when: exponent.equal(3)
      formula: self * self * self
    - when: exponent.equal(0.5)
      dtypes: [floating, complex]
      formula: sqrt(self)
    - when: exponent.equal(-0.5)
      dtypes: [floating, complex]
      formula: rsqrt(self)
    - when: exponent.equal(-1)
      dtypes: [floating, complex]
      formula: 1 / self
    - formula: {floating: 'pow(self, exponent)', integral: 'integer_power(self, exponent)'}
  dtypes: [all, complex]
- func: float_power.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor
  doc: self to the power of exponent, computed and returned in float64.
  variants: [function, method, inplace, out]
  inplace_name: Tensor
  dtypes: [all, complex]
  tags: [fresh]
- func: float_power.Scalar(Scalar self, Tensor exponent) -> Tensor
  like: float_power.Tensor_Tensor
  variants: [function, out]
- func: float_power.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor
  like: float_power.Tensor_Tensor
  inplace_name: Scalar
- func: addcmul(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
  doc: self + value * tensor1 * tensor2.
  variants: [function, method, inplace, out]
  dtypes: [numeric, complex]
  formula: self + value * tensor1 * tensor2
  tags: [well_conditioned]
- func: addcdiv(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
  doc: self + value * tensor1 / tensor2.
  variants: [function, method, inplace, out]
  dtypes: [floating, complex]
  formula: self + value * tensor1 / tensor2
- func: lerp.Tensor(Tensor self, Tensor end, Tensor weight) -> Tensor
  doc: self + weight * (end - self), exact at both ends.
  variants: [function, method, inplace, out]
  out_name: Tensor_out
  dtypes: [floating, complex]
  operands: [self, end]
  formula: where(abs(weight) < 0.5, self + weight * (end - self), end - (end - self) * (1 - weight))
  tags: [well_conditioned]
- func: lerp.Scalar(Tensor self, Tensor end, Scalar weight) -> Tensor
  like: lerp.Tensor
- func: maximum(Tensor self, Tensor other) -> Tensor
  doc: The larger of self and other. The result is NaN if either is NaN.
  variants: [function, method, out]
  formula: maximum(self, other)
  tags: [selects]
- func: minimum(Tensor self, Tensor other) -> Tensor
  doc: The smaller of self and other. The result is NaN if either is NaN.
  variants: [function, method, out]
  formula: minimum(self, other)
  tags: [selects]
- func: max.other(Tensor self, Tensor other) -> Tensor
  alias_of: maximum
  out_name: out
- func: min.other(Tensor self, Tensor other) -> Tensor
  alias_of: minimum
  out_name: out
- func: fmax(Tensor self, Tensor other) -> Tensor
  doc: The larger of self and other. If one is NaN, the result is the other.
  variants: [function, method, out]
  formula: where(self > other || other != other, self, other)
  tags: [selects]
- func: fmin(Tensor self, Tensor other) -> Tensor
  doc: The smaller of self and other. If one is NaN, the result is the other.
  variants: [function, method, out]
  formula: where(self < other || other != other, self, other)
  tags: [selects]
- func: clamp(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor
  doc: self limited to [min, max]. Where min exceeds max the result is max.
  variants: [function, method, inplace, out]
  no_default: [min]
  operands: [self, min, max]
  dtypes: numeric
  expected: at least one of min and max
  cases:
    - when: min && max
      formula: clamp(self, min, max)
    - when: min
      formula: maximum(self, min)
    - when: max
      formula: minimum(self, max)
  tags: [selects]
  check: check_bounds
- func: clip(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor
  alias_of: clamp
  no_default: [min]
- func: clamp.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor
  doc: self limited to [min, max]. Where min exceeds max the result is max.
  variants: [function, method, inplace, out]
  out_name: Tensor_out
  operands: [self, min, max]
  dtypes: numeric
  expected: at least one of min and max
  cases:
    - when: min.defined() && max.defined()
      formula: clamp(self, min, max)
    - when: min.defined()
      formula: maximum(self, min)
    - when: max.defined()
      formula: minimum(self, max)
  tags: [selects]
- func: clip.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor
  alias_of: clamp.Tensor
  out_name: Tensor_out
- func: clamp_min(Tensor self, Scalar min) -> Tensor
  doc: Raises the elements below min to min.
  variants: [function, method, inplace, out]
  operands: [self, min]
  formula: maximum(self, min)
  tags: [selects]
  check: check_bound
- func: clamp_min.Tensor(Tensor self, Tensor min) -> Tensor
  like: clamp_min
  out_name: Tensor_out
- func: clamp_max(Tensor self, Scalar max) -> Tensor
  doc: Lowers the elements above max to max.
  variants: [function, method, inplace, out]
  operands: [self, max]
  formula: minimum(self, max)
  tags: [selects]
  check: check_bound
- func: clamp_max.Tensor(Tensor self, Tensor max) -> Tensor
  like: clamp_max
  out_name: Tensor_out
- func: neg(Tensor self) -> Tensor
  doc: -self.
  variants: [function, method, inplace, out]
  dtypes: [numeric, complex]
  formula: -self
  tags: [selects]
- func: negative(Tensor self) -> Tensor
  alias_of: neg
- func: abs(Tensor self) -> Tensor
  doc: The absolute value.
  variants: [function, method, inplace, out]
  flags: [exact_out, real_result]
  formula: abs(self)
  dtypes: [all, complex]
  tags: [selects]
- func: absolute(Tensor self) -> Tensor
  alias_of: abs
- func: sign(Tensor self) -> Tensor
  doc: The sign of each element, as -1, 0 or 1. NaN gives 0.
  variants: [function, method, inplace, out]
  formula: where(self > 0, 1, where(self < 0, -1, 0))
  tags: [discontinuous]
- func: sgn(Tensor self) -> Tensor
  like: sign
  doc: self divided by its absolute value, or 0 for 0. For real numbers it is `sign`.
  dtypes: [all, complex]
  formula:
    floating: where(self > 0, 1, where(self < 0, -1, 0))
    integral: where(self > 0, 1, where(self < 0, -1, 0))
    complex: where(self == 0, 0, self / abs(self))
- func: square(Tensor self) -> Tensor
  doc: self * self.
  variants: [function, method, inplace, out]
  dtypes: [all, complex]
  tags: [fresh, well_conditioned]
- func: floor(Tensor self) -> Tensor
  doc: Rounds down.
  variants: [function, method, inplace, out]
  dtypes: numeric
  formula: {floating: floor(self), integral: self}
  tags: [discontinuous]
- func: ceil(Tensor self) -> Tensor
  doc: Rounds up.
  variants: [function, method, inplace, out]
  dtypes: numeric
  formula: {floating: ceil(self), integral: self}
  tags: [discontinuous]
- func: trunc(Tensor self) -> Tensor
  doc: Rounds towards zero.
  variants: [function, method, inplace, out]
  dtypes: numeric
  formula: {floating: trunc(self), integral: self}
  tags: [discontinuous]
- func: round(Tensor self) -> Tensor
  doc: Rounds to the nearest integer, ties to even.
  variants: [function, method, inplace, out]
  dtypes: numeric
  formula: {floating: nearbyint(self), integral: self}
  tags: [discontinuous]
- func: fix(Tensor self) -> Tensor
  alias_of: trunc
- func: round.decimals(Tensor self, *, int decimals) -> Tensor
  doc: Rounds to this number of decimal places, with ties to even.
  variants: [function, method, inplace, out]
  dtypes: floating
  cases:
    - when: decimals >= 0
      formula: nearbyint(self * pow(10, decimals)) / pow(10, decimals)
    - formula: nearbyint(self / pow(10, -decimals)) * pow(10, -decimals)
  tags: [discontinuous]
- func: frac(Tensor self) -> Tensor
  doc: self minus its integer part.
  variants: [function, method, inplace, out]
  dtypes: floating
  formula: self - trunc(self)
  tags: [discontinuous]
- func: copysign.Tensor(Tensor self, Tensor other) -> Tensor
  doc: The magnitude of self with the sign of other.
  variants: [function, method, inplace, out]
  operands: [self, other]
  result: floating
  formula: copysign(self, other)
  tags: [discontinuous]
- func: copysign.Scalar(Tensor self, Scalar other) -> Tensor
  like: copysign.Tensor
  tags: [selects]
- func: heaviside(Tensor self, Tensor values) -> Tensor
  doc: >
    The step function, which is 0 where self is negative, values where it is zero, and 1 where it is
    positive.
  variants: [function, method, inplace, out]
  formula: where(self == 0, values, where(self > 0, 1, 0))
  tags: [discontinuous]
- func: gcd(Tensor self, Tensor other) -> Tensor
  doc: The greatest common divisor.
  variants: [function, method, inplace, out]
  dtypes: integer
  formula: greatest_common_divisor(self, other)
- func: lcm(Tensor self, Tensor other) -> Tensor
  doc: The least common multiple.
  variants: [function, method, inplace, out]
  dtypes: integer
  formula: where(self == 0 || other == 0, 0, abs(quotient(self, maximum(greatest_common_divisor(self, other), 1)) * other))
- func: positive(Tensor(a) self) -> Tensor(a)
  doc: Unary plus, which returns self.
  variants: [function, method]
  dtypes: [numeric, complex]
  tags: [selects]
- func: nan_to_num(Tensor self, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor
  doc: >
    Replaces NaN, +inf and -inf by the given values. The defaults are 0 and the dtype's largest and
    lowest finite values.
  variants: [function, method, inplace, out]
  dtypes: [all, complex]
  tags: [fresh]
- func: diff(Tensor self, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None) -> Tensor
  doc: >
    The differences between neighbours along dim, taken n times. prepend and append are joined to
    self first.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh]

- func: gradient.scalarint(Tensor self, *, Scalar? spacing=None, int? dim=None, int edge_order=1) -> Tensor[]
  doc: >
    Estimates the derivative along each dim by central differences. A spacing is the distance
    between samples, or a vector of their coordinates.
  dtypes: [numeric, complex]
  tags: [fresh]

- func: gradient.scalararray(Tensor self, *, Scalar spacing, int[] dim, int edge_order=1) -> Tensor[]
  like: gradient.scalarint

- func: gradient.array(Tensor self, *, int[] dim, int edge_order=1) -> Tensor[]
  like: gradient.scalarint

- func: gradient.scalarrayint(Tensor self, *, Scalar[] spacing, int? dim=None, int edge_order=1) -> Tensor[]
  like: gradient.scalarint

- func: gradient.scalarrayarray(Tensor self, *, Scalar[] spacing, int[] dim, int edge_order=1) -> Tensor[]
  like: gradient.scalarint

- func: gradient.tensorarrayint(Tensor self, *, Tensor[] spacing, int? dim=None, int edge_order=1) -> Tensor[]
  like: gradient.scalarint

- func: gradient.tensorarray(Tensor self, *, Tensor[] spacing, int[] dim, int edge_order=1) -> Tensor[]
  like: gradient.scalarint

- func: nextafter(Tensor self, Tensor other) -> Tensor
  doc: The next float after self in the direction of other.
  variants: [function, method, inplace, out]
  tags: [fresh]

- func: frexp.Tensor(Tensor self) -> (Tensor mantissa, Tensor exponent)
  doc: A mantissa whose size is in [0.5, 1), and the int32 power of two that scales it to self.
  variants: [function, method, out]
  out_name: Tensor_out
  dtypes: floating
  dispatch: {All: frexp_kernel}

# Complex numbers

- func: complex(Tensor real, Tensor imag) -> Tensor
  doc: The complex numbers with these parts.
  variants: [function, out]
  dtypes: [float32, float64]
  tags: [fresh]

- func: polar(Tensor abs, Tensor angle) -> Tensor
  doc: The complex numbers with these sizes and angles.
  variants: [function, out]
  dtypes: [float32, float64]
  tags: [fresh]

- func: angle(Tensor self) -> Tensor
  doc: The angle of self in the complex plane, which for a negative real number is pi.
  variants: [function, method, out]
  dtypes: [all, complex]
  result: floating
  flags: [real_result]
  formula: {floating: 'where(self < 0, 3.141592653589793, where(self != self, self, 0))', complex: arg(self)}
  tags: [discontinuous]

- func: conj_physical(Tensor self) -> Tensor
  doc: A copy with the conjugates, or self if it is real.
  variants: [function, method, inplace, out]
  dtypes: any
  tags: [view, selects]

- func: _conj_physical(Tensor self) -> Tensor
  doc: A copy with the conjugates.
  variants: [function, method]
  dtypes: any
  native: conjugated_copy
  tags: [fresh, selects]

- func: isreal(Tensor self) -> Tensor
  doc: Whether the imaginary part is 0.
  variants: [function, method]
  dtypes: [all, complex]
  tags: [fresh]

# Transcendental functions, which give float32 for integers
- func: reciprocal(Tensor self) -> Tensor
  doc: 1 / self.
  variants: [function, method, inplace, out]
  result: floating
  formula: 1 / self
  dtypes: [all, complex]
- func: sqrt(Tensor self) -> Tensor
  doc: The square root.
  variants: [function, method, inplace, out]
  result: floating
  formula: sqrt(self)
  dtypes: [all, complex]
- func: rsqrt(Tensor self) -> Tensor
  doc: 1 / sqrt(self).
  variants: [function, method, inplace, out]
  result: floating
  formula: rsqrt(self)
  dtypes: [all, complex]
- func: exp(Tensor self) -> Tensor
  doc: e to the power of self.
  variants: [function, method, inplace, out]
  result: floating
  formula: exp(self)
  dtypes: [all, complex]
- func: exp2(Tensor self) -> Tensor
  doc: 2 to the power of self.
  variants: [function, method, inplace, out]
  result: floating
  formula: exp2(self)
  dtypes: [all, complex]
- func: expm1(Tensor self) -> Tensor
  doc: exp(self) - 1, accurate near zero.
  variants: [function, method, inplace, out]
  result: floating
  formula: expm1(self)
  dtypes: [all, complex]
- func: log(Tensor self) -> Tensor
  doc: The natural logarithm.
  variants: [function, method, inplace, out]
  result: floating
  formula: log(self)
  dtypes: [all, complex]
- func: log2(Tensor self) -> Tensor
  doc: The logarithm to base 2.
  variants: [function, method, inplace, out]
  result: floating
  formula: log2(self)
  dtypes: [all, complex]
- func: log10(Tensor self) -> Tensor
  doc: The logarithm to base 10.
  variants: [function, method, inplace, out]
  result: floating
  formula: log10(self)
  dtypes: [all, complex]
- func: log1p(Tensor self) -> Tensor
  doc: log(1 + self), accurate near zero.
  variants: [function, method, inplace, out]
  result: floating
  formula: log1p(self)
  dtypes: [all, complex]
- func: sin(Tensor self) -> Tensor
  doc: The sine.
  variants: [function, method, inplace, out]
  result: floating
  formula: sin(self)
  dtypes: [all, complex]
- func: cos(Tensor self) -> Tensor
  doc: The cosine.
  variants: [function, method, inplace, out]
  result: floating
  formula: cos(self)
  dtypes: [all, complex]
- func: tan(Tensor self) -> Tensor
  doc: The tangent.
  variants: [function, method, inplace, out]
  result: floating
  formula: tan(self)
  dtypes: [all, complex]
- func: asin(Tensor self) -> Tensor
  doc: The inverse sine.
  variants: [function, method, inplace, out]
  result: floating
  formula: asin(self)
  dtypes: [all, complex]
- func: acos(Tensor self) -> Tensor
  doc: The inverse cosine.
  variants: [function, method, inplace, out]
  result: floating
  formula: acos(self)
  dtypes: [all, complex]
- func: atan(Tensor self) -> Tensor
  doc: The inverse tangent.
  variants: [function, method, inplace, out]
  result: floating
  formula: atan(self)
  dtypes: [all, complex]
- func: sinh(Tensor self) -> Tensor
  doc: The hyperbolic sine.
  variants: [function, method, inplace, out]
  result: floating
  formula: sinh(self)
  dtypes: [all, complex]
- func: cosh(Tensor self) -> Tensor
  doc: The hyperbolic cosine.
  variants: [function, method, inplace, out]
  result: floating
  formula: cosh(self)
  dtypes: [all, complex]
- func: tanh(Tensor self) -> Tensor
  doc: The hyperbolic tangent.
  variants: [function, method, inplace, out]
  result: floating
  formula: tanh(self)
  dtypes: [all, complex]
  tags: [bounded]
- func: tanh_backward(Tensor grad_output, Tensor output) -> Tensor
  doc: The gradient of tanh, from its output.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: [floating, complex]
  formula:
    floating: grad_output * (1 - output * output)
    complex: grad_output * conj(1 - output * output)
- func: asinh(Tensor self) -> Tensor
  doc: The inverse hyperbolic sine.
  variants: [function, method, inplace, out]
  result: floating
  formula: asinh(self)
  dtypes: [all, complex]
- func: acosh(Tensor self) -> Tensor
  doc: The inverse hyperbolic cosine.
  variants: [function, method, inplace, out]
  result: floating
  formula: acosh(self)
  dtypes: [all, complex]
- func: atanh(Tensor self) -> Tensor
  doc: The inverse hyperbolic tangent.
  variants: [function, method, inplace, out]
  result: floating
  formula: atanh(self)
  dtypes: [all, complex]
- func: erf(Tensor self) -> Tensor
  doc: The error function.
  variants: [function, method, inplace, out]
  result: floating
  formula: erf(self)
  tags: [bounded]
- func: erfc(Tensor self) -> Tensor
  doc: 1 - erf(self).
  variants: [function, method, inplace, out]
  result: floating
  formula: erfc(self)
- func: erfinv(Tensor self) -> Tensor
  doc: The inverse error function.
  variants: [function, method, inplace, out]
  result: floating
  formula: inverse_erf(self)
- func: lgamma(Tensor self) -> Tensor
  doc: The logarithm of the absolute value of the gamma function.
  variants: [function, method, inplace, out]
  result: floating
  formula: lgamma(self)
- func: digamma(Tensor self) -> Tensor
  doc: The derivative of lgamma.
  variants: [function, method, inplace, out]
  result: floating
  formula: digamma(self)
- func: i0(Tensor self) -> Tensor
  doc: The modified Bessel function of the first kind and order 0.
  variants: [function, method, inplace, out]
  result: floating
  formula: scaled_bessel(self, 0) * exp(abs(self) / 2) * exp(abs(self) / 2)
- func: sinc(Tensor self) -> Tensor
  doc: sin(pi * self) / (pi * self), and 1 at zero.
  variants: [function, method, inplace, out]
  result: floating
  formula: where(self == 0, 1, sin(3.141592653589793 * self) / (3.141592653589793 * self))
  dtypes: [all, complex]
- func: deg2rad(Tensor self) -> Tensor
  doc: Degrees to radians.
  variants: [function, method, inplace, out]
  result: floating
  formula: self * 0.017453292519943295
- func: rad2deg(Tensor self) -> Tensor
  doc: Radians to degrees.
  variants: [function, method, inplace, out]
  result: floating
  formula: self * 57.29577951308232
- func: sigmoid(Tensor self) -> Tensor
  doc: 1 / (1 + exp(-self)).
  variants: [function, method, inplace, out]
  result: floating
  formula: sigmoid(self)
  dtypes: [all, complex]
  tags: [bounded]
- func: sigmoid_backward(Tensor grad_output, Tensor output) -> Tensor
  doc: The gradient of sigmoid, from its output.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: [floating, complex]
  formula:
    floating: grad_output * (1 - output) * output
    complex: grad_output * conj((1 - output) * output)
- func: special_expit(Tensor self) -> Tensor
  alias_of: sigmoid
  variants: [function, out]
- func: atan2(Tensor self, Tensor other) -> Tensor
  doc: The angle of the point (other, self).
  variants: [function, method, inplace, out]
  result: floating
  formula: atan2(self, other)
  tags: [discontinuous]
- func: logaddexp(Tensor self, Tensor other) -> Tensor
  doc: log(exp(self) + exp(other)), without overflow.
  variants: [function, method, out]
  result: floating
  formula:
    floating: where(self == other && is_inf(self), self, maximum(self, other) + log1p(exp(-abs(self - other))))
    complex: log_add_exp(self, other)
  dtypes: [all, complex]
- func: logaddexp2(Tensor self, Tensor other) -> Tensor
  doc: log2(2^self + 2^other), without overflow.
  variants: [function, method, out]
  result: floating
  formula: where(self == other && is_inf(self), self, maximum(self, other) + log1p(exp2(-abs(self - other))) * 1.4426950408889634)
- func: hypot(Tensor self, Tensor other) -> Tensor
  doc: sqrt(self^2 + other^2), without overflow.
  variants: [function, method, inplace, out]
  result: floating
  formula: hypot(self, other)
- func: ldexp.Tensor(Tensor self, Tensor other) -> Tensor
  doc: self * 2^other.
  variants: [function, method, inplace, out]
  inplace_name: ''
  result: floating
  formula: self * exp2(other)
  dtypes: [all, complex]
- func: special_i0e(Tensor self) -> Tensor
  doc: exp(-abs(self)) * i0(self).
  variants: [function, out]
  result: floating
  formula: scaled_bessel(self, 0)
- func: special_i1(Tensor self) -> Tensor
  doc: The modified Bessel function of the first kind and order 1.
  variants: [function, out]
  result: floating
  formula: scaled_bessel(self, 1) * exp(abs(self) / 2) * exp(abs(self) / 2)
- func: special_i1e(Tensor self) -> Tensor
  doc: exp(-abs(self)) * special_i1(self).
  variants: [function, out]
  result: floating
  formula: scaled_bessel(self, 1)
- func: special_ndtr(Tensor self) -> Tensor
  doc: The cumulative distribution function of the standard normal distribution.
  variants: [function, out]
  result: floating
  formula: 0.5 * erfc(self * -0.7071067811865476)
- func: special_entr(Tensor self) -> Tensor
  doc: -self * log(self). The result is 0 where self is zero, and -inf where it is negative.
  variants: [function, out]
  result: floating
  formula: where(self == 0, 0, where(self < 0, -T(infinity()), -self * log(self)))
- func: arcsin(Tensor self) -> Tensor
  alias_of: asin
- func: arccos(Tensor self) -> Tensor
  alias_of: acos
- func: arctan(Tensor self) -> Tensor
  alias_of: atan
- func: arcsinh(Tensor self) -> Tensor
  alias_of: asinh
- func: arccosh(Tensor self) -> Tensor
  alias_of: acosh
- func: arctanh(Tensor self) -> Tensor
  alias_of: atanh
- func: arctan2(Tensor self, Tensor other) -> Tensor
  alias_of: atan2
- func: logit(Tensor self, float? eps=None) -> Tensor
  doc: log(self / (1 - self)), with self first limited to [eps, 1 - eps].
  variants: [function, method, inplace, out]
  result: floating
  cases:
    - when: eps.value_or(-1) >= 0
      formula: log_odds(where(self < eps, eps, minimum(self, 1 - eps)))
    - formula: log_odds(self)
- func: logit_backward(Tensor grad_output, Tensor self, float? eps=None) -> Tensor
  doc: The gradient of logit.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  cases:
    - when: eps >= 0
      formula: where(self < eps || self > 1 - eps, 0, grad_output / (self * (1 - self)))
    - formula: where(self < 0 || self > 1, T(infinity()) * 0, grad_output / (self * (1 - self)))
  tags: [discontinuous]
- func: xlogy.Tensor(Tensor self, Tensor other) -> Tensor
  doc: self * log(other). The result is 0 where self is 0, unless other is NaN.
  variants: [function, method, inplace, out]
  out_name: OutTensor
  operands: [self, other]
  result: floating
  formula: where(self == 0 && other == other, 0, self * log(other))
- func: xlogy.Scalar_Self(Scalar self, Tensor other) -> Tensor
  like: xlogy.Tensor
  variants: [function, out]
  out_name: OutScalar_Self
- func: xlogy.Scalar_Other(Tensor self, Scalar other) -> Tensor
  like: xlogy.Tensor
  out_name: OutScalar_Other
- func: special_xlog1py(Tensor self, Tensor other) -> Tensor
  doc: self * log1p(other). The result is 0 where self is 0, unless other is NaN.
  variants: [function, out]
  operands: [self, other]
  result: floating
  formula: where(self == 0 && other == other, 0, self * log1p(other))
- func: special_xlog1py.self_scalar(Scalar self, Tensor other) -> Tensor
  like: special_xlog1py
- func: special_xlog1py.other_scalar(Tensor self, Scalar other) -> Tensor
  like: special_xlog1py
- func: mvlgamma(Tensor self, int p) -> Tensor
  doc: The logarithm of the multivariate gamma function of dimension p.
  variants: [function, method, inplace, out]
  flags: [casts_out]
  tags: [fresh]

- func: polygamma(int n, Tensor self) -> Tensor
  doc: The nth derivative of digamma.
  variants: [function, method, out]
  operands: [self]
  result: floating
  expected: an n that is not negative
  cases:
    - when: n == 0
      formula: digamma(self)
    - when: n > 0
      formula: polygamma(n, self)

- func: polygamma_(Tensor(a!) self, int n) -> Tensor(a!)
  doc: Replaces self by the nth derivative of digamma at it.
  variants: [method]
  dtypes: floating

- func: igamma(Tensor self, Tensor other) -> Tensor
  doc: The regularised lower incomplete gamma function, of the shape self at other.
  variants: [function, method, inplace, out]
  dtypes: floating
  formula: lower_gamma(self, other)

- func: igammac(Tensor self, Tensor other) -> Tensor
  doc: The regularised upper incomplete gamma function, of the shape self at other.
  variants: [function, method, inplace, out]
  dtypes: floating
  formula: upper_gamma(self, other)

- func: special_zeta(Tensor self, Tensor other) -> Tensor
  doc: Hurwitz's zeta function, which sums (other + k)^-self over k from 0.
  variants: [function, out]
  operands: [self, other]
  result: floating
  formula: zeta(self, other)

- func: special_zeta.self_scalar(Scalar self, Tensor other) -> Tensor
  like: special_zeta

- func: special_zeta.other_scalar(Tensor self, Scalar other) -> Tensor
  like: special_zeta

- func: special_erfcx(Tensor self) -> Tensor
  doc: exp(self^2) * erfc(self), without their overflow.
  variants: [function, out]
  result: floating
  formula: scaled_erfc(self)

- func: special_log_ndtr(Tensor self) -> Tensor
  doc: The logarithm of the standard normal distribution function.
  variants: [function, out]
  result: floating
  formula: log_normal_cdf(self)

- func: special_ndtri(Tensor self) -> Tensor
  doc: The inverse of the standard normal distribution function.
  variants: [function, out]
  result: floating
  formula: normal_quantile(self)

- func: special_airy_ai(Tensor x) -> Tensor
  doc: The Airy function Ai.
  variants: [function, out]
  result: floating
  formula: airy_ai(x)

- func: special_bessel_j0(Tensor self) -> Tensor
  doc: The Bessel function of the first kind and order 0.
  variants: [function, out]
  result: floating
  formula: bessel_j(self, 0)

- func: special_bessel_j1(Tensor self) -> Tensor
  doc: The Bessel function of the first kind and order 1.
  variants: [function, out]
  result: floating
  formula: bessel_j(self, 1)

- func: special_bessel_y0(Tensor self) -> Tensor
  doc: The Bessel function of the second kind and order 0.
  variants: [function, out]
  result: floating
  formula: bessel_y(self, 0)

- func: special_bessel_y1(Tensor self) -> Tensor
  doc: The Bessel function of the second kind and order 1.
  variants: [function, out]
  result: floating
  formula: bessel_y(self, 1)

- func: special_scaled_modified_bessel_k0(Tensor x) -> Tensor
  doc: exp(x) times the modified Bessel function of the second kind and order 0.
  variants: [function, out]
  result: floating
  formula: scaled_bessel_k(x, 0)

- func: special_scaled_modified_bessel_k1(Tensor x) -> Tensor
  doc: exp(x) times the modified Bessel function of the second kind and order 1.
  variants: [function, out]
  result: floating
  formula: scaled_bessel_k(x, 1)

- func: special_modified_bessel_k0(Tensor self) -> Tensor
  doc: The modified Bessel function of the second kind and order 0.
  variants: [function, out]
  result: floating
  formula: scaled_bessel_k(self, 0) * exp(-self)

- func: special_modified_bessel_k1(Tensor self) -> Tensor
  doc: The modified Bessel function of the second kind and order 1.
  variants: [function, out]
  result: floating
  formula: scaled_bessel_k(self, 1) * exp(-self)

- func: special_spherical_bessel_j0(Tensor x) -> Tensor
  doc: sin(x) / x, which is 1 at 0.
  variants: [function, out]
  result: floating
  formula: where(x == 0, 1, where(is_inf(x), 0, sin(x) / x))

# Orthogonal polynomials. A negative degree gives 0, and a fraction of one is dropped.

- func: special_chebyshev_polynomial_t(Tensor x, Tensor n) -> Tensor
  doc: Chebyshev's polynomial of the first kind and degree n.
  variants: [function, out]
  operands: [x, n]
  result: floating
  formula: chebyshev_t(x, n)
  tags: [discontinuous]

- func: special_chebyshev_polynomial_t.x_scalar(Scalar x, Tensor n) -> Tensor
  like: special_chebyshev_polynomial_t

- func: special_chebyshev_polynomial_t.n_scalar(Tensor x, Scalar n) -> Tensor
  like: special_chebyshev_polynomial_t
  tags: []

- func: special_shifted_chebyshev_polynomial_t(Tensor x, Tensor n) -> Tensor
  doc: Chebyshev's polynomial of the first kind and degree n, at 2x - 1.
  variants: [function, out]
  operands: [x, n]
  result: floating
  formula: chebyshev_t(2 * x - 1, n)
  tags: [discontinuous]

- func: special_shifted_chebyshev_polynomial_t.x_scalar(Scalar x, Tensor n) -> Tensor
  like: special_shifted_chebyshev_polynomial_t

- func: special_shifted_chebyshev_polynomial_t.n_scalar(Tensor x, Scalar n) -> Tensor
  like: special_shifted_chebyshev_polynomial_t
  tags: []

- func: special_chebyshev_polynomial_u(Tensor x, Tensor n) -> Tensor
  doc: Chebyshev's polynomial of the second kind and degree n.
  variants: [function, out]
  operands: [x, n]
  result: floating
  formula: chebyshev_u(x, n)
  tags: [discontinuous]

- func: special_chebyshev_polynomial_u.x_scalar(Scalar x, Tensor n) -> Tensor
  like: special_chebyshev_polynomial_u

- func: special_chebyshev_polynomial_u.n_scalar(Tensor x, Scalar n) -> Tensor
  like: special_chebyshev_polynomial_u
  tags: []

- func: special_shifted_chebyshev_polynomial_u(Tensor x, Tensor n) -> Tensor
  doc: Chebyshev's polynomial of the second kind and degree n, at 2x - 1.
  variants: [function, out]
  operands: [x, n]
  result: floating
  formula: chebyshev_u(2 * x - 1, n)
  tags: [discontinuous]

- func: special_shifted_chebyshev_polynomial_u.x_scalar(Scalar x, Tensor n) -> Tensor
  like: special_shifted_chebyshev_polynomial_u

- func: special_shifted_chebyshev_polynomial_u.n_scalar(Tensor x, Scalar n) -> Tensor
  like: special_shifted_chebyshev_polynomial_u
  tags: []

- func: special_chebyshev_polynomial_v(Tensor x, Tensor n) -> Tensor
  doc: Chebyshev's polynomial of the third kind and degree n.
  variants: [function, out]
  operands: [x, n]
  result: floating
  formula: chebyshev_v(x, n)
  tags: [discontinuous]

- func: special_chebyshev_polynomial_v.x_scalar(Scalar x, Tensor n) -> Tensor
  like: special_chebyshev_polynomial_v

- func: special_chebyshev_polynomial_v.n_scalar(Tensor x, Scalar n) -> Tensor
  like: special_chebyshev_polynomial_v
  tags: []

- func: special_shifted_chebyshev_polynomial_v(Tensor x, Tensor n) -> Tensor
  doc: Chebyshev's polynomial of the third kind and degree n, at 2x - 1.
  variants: [function, out]
  operands: [x, n]
  result: floating
  formula: chebyshev_v(2 * x - 1, n)
  tags: [discontinuous]

- func: special_shifted_chebyshev_polynomial_v.x_scalar(Scalar x, Tensor n) -> Tensor
  like: special_shifted_chebyshev_polynomial_v

- func: special_shifted_chebyshev_polynomial_v.n_scalar(Tensor x, Scalar n) -> Tensor
  like: special_shifted_chebyshev_polynomial_v
  tags: []

- func: special_chebyshev_polynomial_w(Tensor x, Tensor n) -> Tensor
  doc: Chebyshev's polynomial of the fourth kind and degree n.
  variants: [function, out]
  operands: [x, n]
  result: floating
  formula: chebyshev_w(x, n)
  tags: [discontinuous]

- func: special_chebyshev_polynomial_w.x_scalar(Scalar x, Tensor n) -> Tensor
  like: special_chebyshev_polynomial_w

- func: special_chebyshev_polynomial_w.n_scalar(Tensor x, Scalar n) -> Tensor
  like: special_chebyshev_polynomial_w
  tags: []

- func: special_shifted_chebyshev_polynomial_w(Tensor x, Tensor n) -> Tensor
  doc: Chebyshev's polynomial of the fourth kind and degree n, at 2x - 1.
  variants: [function, out]
  operands: [x, n]
  result: floating
  formula: chebyshev_w(2 * x - 1, n)
  tags: [discontinuous]

- func: special_shifted_chebyshev_polynomial_w.x_scalar(Scalar x, Tensor n) -> Tensor
  like: special_shifted_chebyshev_polynomial_w

- func: special_shifted_chebyshev_polynomial_w.n_scalar(Tensor x, Scalar n) -> Tensor
  like: special_shifted_chebyshev_polynomial_w
  tags: []

- func: special_hermite_polynomial_h(Tensor x, Tensor n) -> Tensor
  doc: The physicists' Hermite polynomial of degree n.
  variants: [function, out]
  operands: [x, n]
  result: floating
  formula: hermite_h(x, n)
  tags: [discontinuous]

- func: special_hermite_polynomial_h.x_scalar(Scalar x, Tensor n) -> Tensor
  like: special_hermite_polynomial_h

- func: special_hermite_polynomial_h.n_scalar(Tensor x, Scalar n) -> Tensor
  like: special_hermite_polynomial_h
  tags: []

- func: special_hermite_polynomial_he(Tensor x, Tensor n) -> Tensor
  doc: The probabilists' Hermite polynomial of degree n.
  variants: [function, out]
  operands: [x, n]
  result: floating
  formula: hermite_he(x, n)
  tags: [discontinuous]

- func: special_hermite_polynomial_he.x_scalar(Scalar x, Tensor n) -> Tensor
  like: special_hermite_polynomial_he

- func: special_hermite_polynomial_he.n_scalar(Tensor x, Scalar n) -> Tensor
  like: special_hermite_polynomial_he
  tags: []

- func: special_laguerre_polynomial_l(Tensor x, Tensor n) -> Tensor
  doc: Laguerre's polynomial of degree n.
  variants: [function, out]
  operands: [x, n]
  result: floating
  formula: laguerre(x, n)
  tags: [discontinuous]

- func: special_laguerre_polynomial_l.x_scalar(Scalar x, Tensor n) -> Tensor
  like: special_laguerre_polynomial_l

- func: special_laguerre_polynomial_l.n_scalar(Tensor x, Scalar n) -> Tensor
  like: special_laguerre_polynomial_l
  tags: []

- func: special_legendre_polynomial_p(Tensor x, Tensor n) -> Tensor
  doc: Legendre's polynomial of degree n.
  variants: [function, out]
  operands: [x, n]
  result: floating
  formula: legendre(x, n)
  tags: [discontinuous]

- func: special_legendre_polynomial_p.x_scalar(Scalar x, Tensor n) -> Tensor
  like: special_legendre_polynomial_p

- func: special_legendre_polynomial_p.n_scalar(Tensor x, Scalar n) -> Tensor
  like: special_legendre_polynomial_p
  tags: []

# The names that torch.special has for other functions

- func: special_expm1(Tensor self) -> Tensor
  alias_of: expm1
  variants: [function, out]

- func: special_exp2(Tensor self) -> Tensor
  alias_of: exp2
  variants: [function, out]

- func: special_log1p(Tensor self) -> Tensor
  alias_of: log1p
  variants: [function, out]

- func: special_psi(Tensor self) -> Tensor
  alias_of: digamma
  variants: [function, out]

- func: special_digamma(Tensor self) -> Tensor
  alias_of: digamma
  variants: [function, out]

- func: special_gammaln(Tensor self) -> Tensor
  alias_of: lgamma
  variants: [function, out]

- func: special_erf(Tensor self) -> Tensor
  alias_of: erf
  variants: [function, out]

- func: special_erfc(Tensor self) -> Tensor
  alias_of: erfc
  variants: [function, out]

- func: special_erfinv(Tensor self) -> Tensor
  alias_of: erfinv
  variants: [function, out]

- func: special_i0(Tensor self) -> Tensor
  alias_of: i0
  variants: [function, out]

- func: special_modified_bessel_i0(Tensor self) -> Tensor
  alias_of: i0
  variants: [function, out]

- func: special_modified_bessel_i1(Tensor self) -> Tensor
  alias_of: special_i1
  variants: [function, out]

- func: special_logit(Tensor self, float? eps=None) -> Tensor
  alias_of: logit
  variants: [function, out]

- func: special_sinc(Tensor self) -> Tensor
  alias_of: sinc
  variants: [function, out]

- func: special_round(Tensor self, *, int decimals=0) -> Tensor
  alias_of: round.decimals
  variants: [function, out]

- func: special_polygamma(int n, Tensor self) -> Tensor
  alias_of: polygamma
  variants: [function, out]

- func: special_gammainc(Tensor self, Tensor other) -> Tensor
  alias_of: igamma
  variants: [function, out]

- func: special_gammaincc(Tensor self, Tensor other) -> Tensor
  alias_of: igammac
  variants: [function, out]

- func: special_multigammaln(Tensor self, int p) -> Tensor
  alias_of: mvlgamma
  variants: [function, out]

- func: special_xlogy(Tensor self, Tensor other) -> Tensor
  alias_of: xlogy.Tensor
  variants: [function, out]

- func: special_xlogy.self_scalar(Scalar self, Tensor other) -> Tensor
  alias_of: xlogy.Scalar_Self
  variants: [function, out]

- func: special_xlogy.other_scalar(Tensor self, Scalar other) -> Tensor
  alias_of: xlogy.Scalar_Other
  variants: [function, out]

# Comparisons
- func: eq.Tensor(Tensor self, Tensor other) -> Tensor
  doc: >
    self == other. A number is first cast to the tensor's dtype, so 300 equals a uint8 element of
    44.
  variants: [function, method, inplace, out]
  out_name: Tensor_out
  operands: [self, other]
  result: bool
  formula: self == other
  dtypes: any
- func: eq.Scalar(Tensor self, Scalar other) -> Tensor
  like: eq.Tensor
- func: ne.Tensor(Tensor self, Tensor other) -> Tensor
  doc: self != other.
  variants: [function, method, inplace, out]
  out_name: Tensor_out
  operands: [self, other]
  result: bool
  formula: self != other
  dtypes: any
- func: ne.Scalar(Tensor self, Scalar other) -> Tensor
  like: ne.Tensor
- func: not_equal.Tensor(Tensor self, Tensor other) -> Tensor
  alias_of: ne.Tensor
  out_name: Tensor_out
- func: not_equal.Scalar(Tensor self, Scalar other) -> Tensor
  alias_of: ne.Scalar
- func: lt.Tensor(Tensor self, Tensor other) -> Tensor
  doc: self < other.
  variants: [function, method, inplace, out]
  out_name: Tensor_out
  operands: [self, other]
  result: bool
  formula: self < other
- func: lt.Scalar(Tensor self, Scalar other) -> Tensor
  like: lt.Tensor
- func: less.Tensor(Tensor self, Tensor other) -> Tensor
  alias_of: lt.Tensor
  out_name: Tensor_out
- func: less.Scalar(Tensor self, Scalar other) -> Tensor
  alias_of: lt.Scalar
- func: le.Tensor(Tensor self, Tensor other) -> Tensor
  doc: self <= other.
  variants: [function, method, inplace, out]
  out_name: Tensor_out
  operands: [self, other]
  result: bool
  formula: self <= other
- func: le.Scalar(Tensor self, Scalar other) -> Tensor
  like: le.Tensor
- func: less_equal.Tensor(Tensor self, Tensor other) -> Tensor
  alias_of: le.Tensor
  out_name: Tensor_out
- func: less_equal.Scalar(Tensor self, Scalar other) -> Tensor
  alias_of: le.Scalar
- func: gt.Tensor(Tensor self, Tensor other) -> Tensor
  doc: self > other.
  variants: [function, method, inplace, out]
  out_name: Tensor_out
  operands: [self, other]
  result: bool
  formula: self > other
- func: gt.Scalar(Tensor self, Scalar other) -> Tensor
  like: gt.Tensor
- func: greater.Tensor(Tensor self, Tensor other) -> Tensor
  alias_of: gt.Tensor
  out_name: Tensor_out
- func: greater.Scalar(Tensor self, Scalar other) -> Tensor
  alias_of: gt.Scalar
- func: ge.Tensor(Tensor self, Tensor other) -> Tensor
  doc: self >= other.
  variants: [function, method, inplace, out]
  out_name: Tensor_out
  operands: [self, other]
  result: bool
  formula: self >= other
- func: ge.Scalar(Tensor self, Scalar other) -> Tensor
  like: ge.Tensor
- func: greater_equal.Tensor(Tensor self, Tensor other) -> Tensor
  alias_of: ge.Tensor
  out_name: Tensor_out
- func: greater_equal.Scalar(Tensor self, Scalar other) -> Tensor
  alias_of: ge.Scalar
- func: isnan(Tensor self) -> Tensor
  doc: Whether each element is NaN.
  variants: [function, method, out]
  result: bool
  formula: self != self
  dtypes: any
- func: isinf(Tensor self) -> Tensor
  doc: Whether each element is infinite.
  variants: [function, method, out]
  result: bool
  formula: {floating: is_inf(self), integral: '0'}
  dtypes: [all, complex]
- func: isfinite(Tensor self) -> Tensor
  doc: Whether each element is neither NaN nor infinite.
  variants: [function, method]
  result: bool
  formula: {floating: abs(self) < T(infinity()), integral: '1', complex: is_finite(self)}
  dtypes: [all, complex]
- func: isposinf(Tensor self) -> Tensor
  doc: Whether each element is +inf.
  variants: [function, method, out]
  result: bool
  formula: {floating: is_inf(self) && self > 0, integral: '0'}
- func: isneginf(Tensor self) -> Tensor
  doc: Whether each element is -inf.
  variants: [function, method, out]
  result: bool
  formula: {floating: is_inf(self) && self < 0, integral: '0'}
- func: signbit(Tensor self) -> Tensor
  doc: Whether each element's sign bit is set.
  variants: [function, method, out]
  result: bool
  formula: {floating: sign_bit(self), integral: self < 0}
- func: isclose(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=False) -> Tensor
  doc: Whether |self - other| <= atol + rtol * |other|.
  variants: [function, method]
  dtypes: [all, complex]
  tags: [fresh]
- func: allclose(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=False) -> bool
  doc: Whether isclose holds for every element. Waits for a GPU.
  variants: [function, method]
  dtypes: [all, complex]
  tags: [data_dependent]
- func: equal(Tensor self, Tensor other) -> bool
  doc: Whether the shapes and all elements are equal. Waits for a GPU.
  variants: [function, method]
  dtypes: any
  tags: [data_dependent]
- func: is_nonzero(Tensor self) -> bool
  doc: Whether the single element of self is not 0. Waits for a GPU.
  variants: [function, method]
  dtypes: [all, complex]
  tags: [data_dependent]

# Logic, bits and selection
- func: logical_not(Tensor self) -> Tensor
  doc: Whether each element is zero.
  variants: [function, method, inplace, out]
  result: bool
  formula: self == 0
  dtypes: [all, complex]
- func: logical_and(Tensor self, Tensor other) -> Tensor
  doc: Whether self and other are both nonzero, for each element.
  variants: [function, method, inplace, out]
  result: bool
  formula: self != 0 && other != 0
  dtypes: [all, complex]
- func: logical_or(Tensor self, Tensor other) -> Tensor
  doc: Whether self or other is nonzero, for each element.
  variants: [function, method, inplace, out]
  result: bool
  formula: self != 0 || other != 0
  dtypes: [all, complex]
- func: logical_xor(Tensor self, Tensor other) -> Tensor
  doc: Whether exactly one of self and other is nonzero, for each element.
  variants: [function, method, inplace, out]
  result: bool
  formula: (self != 0) != (other != 0)
  dtypes: [all, complex]
- func: bitwise_not(Tensor self) -> Tensor
  doc: Flips every bit. For bool it is the logical not.
  variants: [function, method, inplace, out]
  dtypes: [bool, integer]
  cases:
    - when: self.scalar_type() == kBool
      formula: self == 0
    - formula: ~self
- func: bitwise_and.Tensor(Tensor self, Tensor other) -> Tensor
  doc: self & other, bit by bit.
  variants: [function, method, inplace, out]
  out_name: Tensor_out
  operands: [self, other]
  dtypes: [bool, integer, unsigned]
  formula: self & other
- func: bitwise_and.Scalar(Tensor self, Scalar other) -> Tensor
  like: bitwise_and.Tensor
- func: bitwise_and.Scalar_Tensor(Scalar self, Tensor other) -> Tensor
  like: bitwise_and.Tensor
  variants: [function, out]
- func: __and__.Tensor(Tensor self, Tensor other) -> Tensor
  alias_of: bitwise_and.Tensor
  variants: [function, method, inplace]
- func: __and__.Scalar(Tensor self, Scalar other) -> Tensor
  alias_of: bitwise_and.Scalar
  variants: [function, method, inplace]
- func: bitwise_or.Tensor(Tensor self, Tensor other) -> Tensor
  doc: self | other, bit by bit.
  variants: [function, method, inplace, out]
  out_name: Tensor_out
  operands: [self, other]
  dtypes: [bool, integer, unsigned]
  formula: self | other
- func: bitwise_or.Scalar(Tensor self, Scalar other) -> Tensor
  like: bitwise_or.Tensor
- func: bitwise_or.Scalar_Tensor(Scalar self, Tensor other) -> Tensor
  like: bitwise_or.Tensor
  variants: [function, out]
- func: __or__.Tensor(Tensor self, Tensor other) -> Tensor
  alias_of: bitwise_or.Tensor
  variants: [function, method, inplace]
- func: __or__.Scalar(Tensor self, Scalar other) -> Tensor
  alias_of: bitwise_or.Scalar
  variants: [function, method, inplace]
- func: bitwise_xor.Tensor(Tensor self, Tensor other) -> Tensor
  doc: self ^ other, bit by bit.
  variants: [function, method, inplace, out]
  out_name: Tensor_out
  operands: [self, other]
  dtypes: [bool, integer, unsigned]
  formula: self ^ other
- func: bitwise_xor.Scalar(Tensor self, Scalar other) -> Tensor
  like: bitwise_xor.Tensor
- func: bitwise_xor.Scalar_Tensor(Scalar self, Tensor other) -> Tensor
  like: bitwise_xor.Tensor
  variants: [function, out]
- func: __xor__.Tensor(Tensor self, Tensor other) -> Tensor
  alias_of: bitwise_xor.Tensor
  variants: [function, method, inplace]
- func: __xor__.Scalar(Tensor self, Scalar other) -> Tensor
  alias_of: bitwise_xor.Scalar
  variants: [function, method, inplace]
- func: bitwise_left_shift.Tensor(Tensor self, Tensor other) -> Tensor
  doc: self shifted left by other bits.
  variants: [function, method, inplace, out]
  out_name: Tensor_out
  operands: [self, other]
  dtypes: integer
  formula: shift_left(self, other)
- func: bitwise_left_shift.Tensor_Scalar(Tensor self, Scalar other) -> Tensor
  like: bitwise_left_shift.Tensor
- func: bitwise_left_shift.Scalar_Tensor(Scalar self, Tensor other) -> Tensor
  like: bitwise_left_shift.Tensor
  variants: [function, out]
- func: __lshift__.Tensor(Tensor self, Tensor other) -> Tensor
  alias_of: bitwise_left_shift.Tensor
  out_name: Tensor_out
- func: __lshift__.Scalar(Tensor self, Scalar other) -> Tensor
  alias_of: bitwise_left_shift.Tensor_Scalar
- func: bitwise_right_shift.Tensor(Tensor self, Tensor other) -> Tensor
  doc: self shifted right by other bits.
  variants: [function, method, inplace, out]
  out_name: Tensor_out
  operands: [self, other]
  dtypes: integer
  formula: shift_right(self, other)
- func: bitwise_right_shift.Tensor_Scalar(Tensor self, Scalar other) -> Tensor
  like: bitwise_right_shift.Tensor
- func: bitwise_right_shift.Scalar_Tensor(Scalar self, Tensor other) -> Tensor
  like: bitwise_right_shift.Tensor
  variants: [function, out]
- func: __rshift__.Tensor(Tensor self, Tensor other) -> Tensor
  alias_of: bitwise_right_shift.Tensor
  out_name: Tensor_out
- func: __rshift__.Scalar(Tensor self, Scalar other) -> Tensor
  alias_of: bitwise_right_shift.Tensor_Scalar
- func: where.self(Tensor condition, Tensor self, Tensor other) -> Tensor
  doc: Takes self where the bool condition is true, and other elsewhere.
  variants: [function, method, out]
  operands: [self, other]
  check: check_condition
  flags: [exact_out]
  formula: where(condition != 0, self, other)
  dtypes: any
  tags: [selects]
- func: where.ScalarSelf(Tensor condition, Scalar self, Tensor other) -> Tensor
  like: where.self
  variants: [function]
- func: where.ScalarOther(Tensor condition, Tensor self, Scalar other) -> Tensor
  like: where.self
  variants: [function, method]
- func: where.Scalar(Tensor condition, Scalar self, Scalar other) -> Tensor
  like: where.self
  variants: [function]
- func: masked_fill.Scalar(Tensor self, Tensor mask, Scalar value) -> Tensor
  doc: Takes value where the bool mask is true, and self elsewhere.
  variants: [function, method, inplace, out]
  operands: [self]
  check: check_mask
  formula: where(mask != 0, value, self)
  dtypes: any
  tags: [selects]
- func: masked_fill.Tensor(Tensor self, Tensor mask, Tensor value) -> Tensor
  like: masked_fill.Scalar
  out_name: Tensor_out

# Activations
- func: relu(Tensor self) -> Tensor
  doc: max(self, 0), keeping NaN.
  variants: [function, method, inplace, out]
  dtypes: numeric
  formula: where(self < 0, 0, self)
  tags: [selects]
- func: relu6(Tensor self) -> Tensor
  doc: self limited to [0, 6].
  variants: [function, inplace]
  dtypes: numeric
  formula: clamp(self, 0, 6)
  tags: [bounded]
- func: hardtanh(Tensor self, Scalar min_val=-1, Scalar max_val=1) -> Tensor
  doc: self limited to [min_val, max_val].
  variants: [function, inplace, out]
  dtypes: numeric
  formula: clamp(self, min_val, max_val)
  tags: [selects]
  check: check_bounds
- func: hardtanh_backward(Tensor grad_output, Tensor self, Scalar min_val, Scalar max_val) -> Tensor
  doc: The gradient of hardtanh.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  formula: where(self <= min_val || self >= max_val, 0, grad_output)
  tags: [discontinuous]
- func: threshold(Tensor self, Scalar threshold, Scalar value) -> Tensor
  doc: Keeps the elements that exceed threshold, and replaces the others by value.
  variants: [function, inplace, out]
  dtypes: numeric
  formula: where(self <= threshold, value, self)
  tags: [discontinuous]
  check: check_bounds
- func: threshold_backward(Tensor grad_output, Tensor self, Scalar threshold) -> Tensor
  doc: The gradient of threshold, and with a threshold of 0 that of relu.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: numeric
  formula: where(self <= threshold, 0, grad_output)
  tags: [discontinuous]
- func: gelu(Tensor self, *, str approximate='none') -> Tensor
  doc: >
    self times the standard normal cumulative distribution function of self. approximate is "none"
    for the exact form, or "tanh".
  variants: [function, inplace, out]
  dtypes: floating
  expected: approximate to be "none" or "tanh"
  cases:
    - when: approximate == "none"
      formula: self * normal_cdf(self)
    - when: approximate == "tanh"
      formula: 0.5 * self * (1 + tanh(0.7978845608028654 * (self + 0.044715 * self * self * self)))
  tags: [bounded]
- func: gelu_backward(Tensor grad_output, Tensor self, *, str approximate='none') -> Tensor
  doc: The gradient of gelu.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  expected: approximate to be "none" or "tanh"
  cases:
    - when: approximate == "none"
      formula: grad_output * gelu_slope(self)
    - when: approximate == "tanh"
      formula: grad_output * gelu_tanh_slope(self)
- func: leaky_relu(Tensor self, Scalar negative_slope=0.01) -> Tensor
  doc: Keeps the positive elements, and multiplies the others by negative_slope.
  variants: [function, inplace, out]
  dtypes: floating
  formula: where(self > 0, self, self * negative_slope)
  tags: [bounded]
- func: leaky_relu_backward(Tensor grad_output, Tensor self, Scalar negative_slope, bool self_is_result) -> Tensor
  doc: The gradient of leaky_relu.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  check: check_leaky_relu_backward
  formula: where(self > 0, grad_output, grad_output * negative_slope)
  tags: [discontinuous]
- func: silu(Tensor self) -> Tensor
  doc: self * sigmoid(self).
  variants: [function, inplace, out]
  dtypes: [floating, complex]
  formula: self / (1 + exp(-self))
  tags: [bounded]
- func: silu_backward(Tensor grad_output, Tensor self) -> Tensor
  doc: The gradient of silu.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  formula: grad_output * sigmoid(self) * (1 + self * (1 - sigmoid(self)))
- func: mish(Tensor self) -> Tensor
  doc: self * tanh(softplus(self)).
  variants: [function, inplace, out]
  dtypes: floating
  formula: self * tanh(softplus(self))
  tags: [bounded]
- func: mish_backward(Tensor grad_output, Tensor self) -> Tensor
  doc: The gradient of mish.
  dtypes: floating
  formula: grad_output * mish_slope(self)
- func: hardsigmoid(Tensor self) -> Tensor
  doc: relu6(self + 3) / 6.
  variants: [function, inplace, out]
  dtypes: floating
  formula: clamp(self + 3, 0, 6) / 6
  tags: [bounded]
- func: hardsigmoid_backward(Tensor grad_output, Tensor self) -> Tensor
  doc: The gradient of hardsigmoid.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  formula: where(self > -3 && self < 3, grad_output / 6, 0)
  tags: [discontinuous]
- func: hardswish(Tensor self) -> Tensor
  doc: self * hardsigmoid(self).
  variants: [function, inplace, out]
  dtypes: floating
  formula: self * clamp(self + 3, 0, 6) / 6
  tags: [bounded]
- func: hardswish_backward(Tensor grad_output, Tensor self) -> Tensor
  doc: The gradient of hardswish.
  dtypes: floating
  formula: where(self <= -3, 0, where(self < 3, grad_output * (self / 3 + 0.5), grad_output))
  tags: [discontinuous]
- func: elu(Tensor self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor
  doc: scale * self where self is positive, and scale * alpha * expm1(self * input_scale) elsewhere.
  variants: [function, inplace, out]
  dtypes: floating
  formula: scale * where(self > 0, self, alpha * expm1(self * input_scale))
  tags: [bounded]
- func: elu_backward(Tensor grad_output, Scalar alpha, Scalar scale, Scalar input_scale, bool is_result, Tensor self_or_result) -> Tensor
  doc: The gradient of elu, selu and celu, from the input or from the result.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  check: check_elu_backward
  cases:
    - when: is_result
      formula: grad_output * where(self_or_result <= 0, input_scale * (self_or_result + alpha * scale), scale)
    - formula: grad_output * scale * where(self_or_result <= 0, input_scale * alpha * exp(self_or_result * input_scale), 1)
  tags: [discontinuous]
- func: selu(Tensor self) -> Tensor
  doc: elu with the constants that make it self-normalising.
  variants: [function, inplace]
  dtypes: floating
  formula: 1.0507009873554805 * where(self > 0, self, 1.6732632423543772 * expm1(self))
  tags: [bounded]
- func: celu(Tensor self, Scalar alpha=1.0) -> Tensor
  doc: self where it is positive, and alpha * expm1(self / alpha) elsewhere.
  variants: [function, inplace, out]
  dtypes: floating
  formula: where(self > 0, self, alpha * expm1(self / alpha))
  check: check_celu
  tags: [bounded]
- func: softplus(Tensor self, Scalar beta=1, Scalar threshold=20) -> Tensor
  doc: log(1 + exp(beta * self)) / beta, or self where beta * self exceeds threshold.
  variants: [function, out]
  dtypes: floating
  formula: where(self * beta > threshold, self, log1p(exp(self * beta)) / beta)
  tags: [bounded]
- func: softplus_backward(Tensor grad_output, Tensor self, Scalar beta, Scalar threshold) -> Tensor
  doc: The gradient of softplus.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  formula: where(self * beta > threshold, grad_output, grad_output * sigmoid(self * beta))
  tags: [discontinuous]
- func: log_sigmoid(Tensor self) -> Tensor
  doc: log(sigmoid(self)), without overflow.
  variants: [function, out]
  dtypes: floating
  formula: -softplus(-self)
  tags: [well_conditioned]
- func: log_sigmoid_forward(Tensor self) -> (Tensor output, Tensor buffer)
  doc: Returns log_sigmoid of self, and an empty buffer that Tenon's gradient does not need.
  variants: [function, out]
  out_name: output
  flags: [unnamed_out]
  dtypes: floating
  tags: [fresh]
- func: log_sigmoid_backward(Tensor grad_output, Tensor self, Tensor buffer) -> Tensor
  doc: The gradient of log_sigmoid. It does not read the buffer.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  tags: [fresh]
- func: hardshrink(Tensor self, Scalar lambd=0.5) -> Tensor
  doc: Zeroes the elements within [-lambd, lambd], and keeps the others.
  variants: [function, method, out]
  dtypes: floating
  formula: where(abs(self) <= lambd, 0, self)
  tags: [discontinuous]
- func: hardshrink_backward(Tensor grad_out, Tensor self, Scalar lambd) -> Tensor
  doc: The gradient of hardshrink.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  formula: where(abs(self) <= lambd, 0, grad_out)
  tags: [discontinuous]
- func: softshrink(Tensor self, Scalar lambd=0.5) -> Tensor
  doc: Moves each element towards zero by lambd, and stops at zero.
  variants: [function, out]
  dtypes: floating
  formula: where(abs(self) <= lambd, 0, self - copysign(lambd, self))
  check: check_softshrink
- func: softshrink_backward(Tensor grad_output, Tensor self, Scalar lambd) -> Tensor
  doc: The gradient of softshrink.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  formula: where(abs(self) <= lambd, 0, grad_output)
  tags: [discontinuous]
- func: prelu(Tensor self, Tensor weight) -> Tensor
  doc: leaky_relu whose negative slope is weight, which holds one value, or one for each channel.
  variants: [function, method]
  dtypes: floating
  tags: [fresh, bounded]
- func: _prelu_kernel(Tensor self, Tensor weight) -> Tensor
  doc: prelu with a weight that broadcasts to self.
  dtypes: floating
  formula: where(self > 0, self, self * weight)
  tags: [bounded]
- func: _prelu_kernel_backward(Tensor grad_output, Tensor self, Tensor weight) -> (Tensor, Tensor)
  doc: The gradients of _prelu_kernel, both of the shape of self.
  dtypes: floating
  native: prelu_backward
  tags: [fresh]
- func: glu(Tensor self, int dim=-1) -> Tensor
  doc: The gated linear unit. It splits dim into halves a and b, and returns a * sigmoid(b).
  variants: [function, out]
  dtypes: floating
  tags: [fresh, well_conditioned]
- func: glu_backward(Tensor grad_output, Tensor self, int dim) -> Tensor
  doc: The gradient of glu.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  tags: [fresh]
- func: rrelu(Tensor self, Scalar lower=0.125, Scalar upper=0.3333333333333333, bool training=False, Generator? generator=None) -> Tensor
  doc: >
    leaky_relu with a random slope from [lower, upper) for each element in training. Otherwise the
    slope is the middle of that range.
  variants: [function, inplace]
  dtypes: floating
  tags: [fresh, random, bounded]
- func: rrelu_with_noise(Tensor self, Tensor(b!) noise, Scalar lower=0.125, Scalar upper=0.3333333333333333, bool training=False, Generator? generator=None) -> Tensor
  doc: Works like rrelu, but in training it also writes each element's slope to noise.
  variants: [function, inplace, out]
  dtypes: floating
  tags: [fresh, random, bounded]
  autogen: [rrelu_with_noise_functional]
- func: rrelu_with_noise_backward(Tensor grad_output, Tensor self, Tensor noise, Scalar lower, Scalar upper, bool training, bool self_is_result) -> Tensor
  doc: The gradient of rrelu_with_noise.
  variants: [function, out]
  dtypes: floating
  tags: [fresh]

# Dropout
- func: dropout(Tensor input, float p, bool train) -> Tensor
  doc: >
    In training, zeroes each element with probability p, and divides the others by 1 - p. Otherwise
    it returns input itself.
  tags: [view, random, well_conditioned]
- func: dropout_(Tensor(a!) self, float p, bool train) -> Tensor(a!)
  doc: dropout in place.
  tags: [random, well_conditioned]
- func: feature_dropout(Tensor input, float p, bool train) -> Tensor
  doc: Works like dropout, but drops whole channels of [N, C, ...].
  tags: [view, random, well_conditioned]
- func: feature_dropout_(Tensor(a!) self, float p, bool train) -> Tensor(a!)
  doc: feature_dropout in place.
  tags: [random, well_conditioned]
- func: alpha_dropout(Tensor input, float p, bool train) -> Tensor
  doc: The dropout for SELU, which keeps a mean of 0 and a variance of 1.
  tags: [view, random, well_conditioned]
- func: alpha_dropout_(Tensor(a!) self, float p, bool train) -> Tensor(a!)
  doc: alpha_dropout in place.
  tags: [random, well_conditioned]
- func: feature_alpha_dropout(Tensor input, float p, bool train) -> Tensor
  doc: Works like alpha_dropout, but drops whole channels of [N, C, ...].
  tags: [view, random, well_conditioned]
- func: feature_alpha_dropout_(Tensor(a!) self, float p, bool train) -> Tensor(a!)
  doc: feature_alpha_dropout in place.
  tags: [random, well_conditioned]
- func: native_dropout(Tensor input, float p, bool? train) -> (Tensor, Tensor)
  doc: Returns the result of dropout, and a bool mask of the elements that were kept.
  variants: [function, out]
  out_args: [out0, out1]
  dtypes: floating
  tags: [fresh, random, well_conditioned]
- func: native_dropout_backward(Tensor grad_output, Tensor mask, float scale) -> Tensor
  doc: The gradient of native_dropout, which is grad_output * mask * scale.
  operands: [grad_output]
  result: floating
  formula: grad_output * mask * scale

# Type promotion, which dispatch/promotion.cpp implements
- func: result_type.Tensor(Tensor tensor, Tensor other) -> ScalarType
  doc: The dtype that type promotion gives an arithmetic operator on these two operands.
  flags: [mixed_devices]
  dtypes: [all, complex]
- func: result_type.Scalar(Tensor tensor, Scalar other) -> ScalarType
  like: result_type.Tensor
- func: result_type.Scalar_Tensor(Scalar scalar, Tensor tensor) -> ScalarType
  like: result_type.Tensor
- func: result_type.Scalar_Scalar(Scalar scalar1, Scalar scalar2) -> ScalarType
  doc: The dtype that type promotion gives an arithmetic operator on two numbers.
- func: promote_types(ScalarType type1, ScalarType type2) -> ScalarType
  doc: The dtype that type promotion gives tensors of these two dtypes.

# Assertions
- func: _assert_scalar(Scalar self, str assert_msg) -> ()
  doc: Throws assert_msg if self is 0.
  native: assert_scalar
  tags: [side_effects]
- func: _assert_async(Tensor self) -> ()
  doc: Throws if the single element of self is 0. On a GPU, the next wait for it throws.
  native: assert_async
  tags: [side_effects]
- func: _assert_async.msg(Tensor self, str assert_msg) -> ()
  doc: Works like _assert_async, but on the CPU the error has this message.
  native: assert_async
  tags: [side_effects]
- func: _assert_tensor_metadata(Tensor a, SymInt[]? size=None, SymInt[]? stride=None, ScalarType? dtype=None, *, Device? device=None, Layout? layout=None) -> ()
  doc: Throws unless the tensor a has each of the sizes, strides, dtype and device that is given.
  native: assert_tensor_metadata
  dtypes: any
  tags: [reads_strides, side_effects]
- func: sym_constrain_range(Scalar size, *, int? min=None, int? max=None) -> ()
  doc: Throws unless size is within [min, max].
  tags: [side_effects]
- func: sym_constrain_range_for_size(Scalar size, *, int? min=None, int? max=None) -> ()
  doc: Works like sym_constrain_range, but min is 0 by default, and any max must exceed 2.
  tags: [side_effects]
- func: _make_dep_token(*, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  doc: A 0-d tensor that a functional graph passes from one assertion to the next, to order them.
  native: make_dep_token
  tags: [fresh]
- func: _functional_assert_scalar(Scalar self, str assert_msg, Tensor dep_token) -> Tensor
  doc: The assertion of the same name without `_functional`. It returns a copy of dep_token.
  native: functional_assert
  flags: [mixed_devices]
  tags: [fresh, side_effects]
- func: _functional_assert_async.msg(Tensor self, str assert_msg, Tensor dep_token) -> Tensor
  like: _functional_assert_scalar
- func: _functional_sym_constrain_range(Scalar size, int? min, int? max, Tensor dep_token) -> Tensor
  like: _functional_assert_scalar
  native: functional_constrain_range
- func: _functional_sym_constrain_range_for_size(Scalar size, int? min, int? max, Tensor dep_token) -> Tensor
  like: _functional_assert_scalar
  native: functional_constrain_range_for_size

# Formulas that only Tenon's own code uses
- func: saturate(Tensor self, float threshold, float limit) -> Tensor
  doc: Replaces each finite element whose magnitude reaches threshold by limit, with the same sign.
  flags: [internal]
  dtypes: floating
  formula: where(abs(self) >= threshold && !is_inf(self), copysign(limit, self), self)

- func: next_bits(Tensor self, Tensor other, int no_sign, int of_infinity) -> Tensor
  doc: The bits of the next float after self in the direction of other.
  flags: [internal]
  dtypes: integer
  formula: next_bits(self, other, no_sign, of_infinity)

# ==================================================================================================
# layout
# ==================================================================================================

# Copies and casts
- func: copy_(Tensor(a!) self, Tensor src, bool non_blocking=False) -> Tensor(a!)
  doc: >
    Copies src into self from any device, with broadcasting and a cast. Throws if the two partly
    overlap.
  variants: [method]
  flags: [mixed_devices]
  dtypes: any
  tags: [selects]
- func: copy(Tensor self, Tensor src, bool non_blocking=False) -> Tensor
  doc: Copies src into a new tensor like self, with broadcasting and a cast.
  variants: [function, out]
  flags: [mixed_devices]
  dtypes: any
  tags: [fresh, selects]
- func: fill_.Scalar(Tensor(a!) self, Scalar value) -> Tensor(a!)
  doc: Sets every element to value. Throws if the dtype cannot hold it.
  variants: [function, method]
  flags: [mixed_devices]
  dtypes: any
  tags: [selects]
- func: fill_.Tensor(Tensor(a!) self, Tensor value) -> Tensor(a!)
  like: fill_.Scalar
  dtypes: any
- func: fill.Scalar(Tensor self, Scalar value) -> Tensor
  doc: A new tensor like self, filled with value.
  variants: [function, out]
  flags: [mixed_devices]
  dtypes: any
  tags: [fresh, selects]
- func: fill.Tensor(Tensor self, Tensor value) -> Tensor
  like: fill.Scalar
  out_name: Tensor_out
  dtypes: any
- func: zero_(Tensor(a!) self) -> Tensor(a!)
  doc: Sets every element to zero.
  variants: [function, method]
  dtypes: any
  tags: [selects]
  autogen: [zero, zero.out]
- func: clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
  doc: A copy of self, by default with the same memory layout.
  variants: [function, method, out]
  dtypes: any
  tags: [fresh, selects]
- func: lift_fresh_copy(Tensor self) -> Tensor
  doc: A contiguous copy.
  variants: [function, out]
  dtypes: any
  tags: [fresh, selects]
- func: contiguous(Tensor(a) self, *, MemoryFormat memory_format=contiguous_format) -> Tensor(a)
  doc: Returns self if it is contiguous in this memory format, and otherwise a copy that is.
  variants: [method]
  tags: [selects]
- func: _to_copy(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, bool non_blocking=False, MemoryFormat? memory_format=None) -> Tensor
  doc: A copy with another dtype, device or memory format.
  variants: [function, out]
  native: to_copy
  dtypes: any
  tags: [fresh, selects]
- func: to.dtype_layout(Tensor(a) self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, bool non_blocking=False, bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a)
  doc: >
    Converts self to another dtype, device or memory format. If nothing would change and copy is
    false, it returns self.
  variants: [method]
  flags: [mixed_devices]
  tags: [selects]
- func: to.device(Tensor(a) self, Device device, ScalarType dtype, bool non_blocking=False, bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a)
  like: to.dtype_layout
- func: to.dtype(Tensor(a) self, ScalarType dtype, bool non_blocking=False, bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a)
  like: to.dtype_layout
- func: to.other(Tensor(a) self, Tensor other, bool non_blocking=False, bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a)
  like: to.dtype_layout
  shape_only: [other]
- func: type_as(Tensor self, Tensor other) -> Tensor
  doc: Converts self to the dtype and the device of other.
  variants: [method]
  flags: [mixed_devices]
  dtypes: any
  tags: [view, selects]
  shape_only: [other]
- func: pin_memory(Tensor(a) self, Device? device=None) -> Tensor(a)
  doc: >
    A copy of self in page-locked host memory, which a GPU can read without blocking the host. Needs
    CUDA.
  variants: [method]
  tags: [selects]
- func: item(Tensor self) -> Scalar
  doc: The value of a tensor that has one element. Waits for a GPU.
  variants: [method]
  dtypes: any
  tags: [data_dependent]
- func: _local_scalar_dense(Tensor self) -> Scalar
  doc: The value of a tensor that has one element. Waits for a GPU.
  native: item
  dtypes: any
  tags: [data_dependent]

# Copies of views, which functionalised graphs use
- func: alias_copy(Tensor self) -> Tensor
  doc: A contiguous copy of the view that `alias` returns.
  variants: [function, out]
  dtypes: any
  tags: [fresh, selects]
- func: detach_copy(Tensor self) -> Tensor
  doc: A contiguous copy of the view that `detach` returns.
  variants: [function, out]
  dtypes: any
  tags: [fresh, selects]
- func: as_strided_copy(Tensor self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None) -> Tensor
  doc: A contiguous copy of the view that `as_strided` returns.
  variants: [function, out]
  dtypes: any
  tags: [fresh, reads_strides, selects]
- func: diagonal_copy(Tensor self, int offset=0, int dim1=0, int dim2=1) -> Tensor
  doc: A contiguous copy of the view that `diagonal` returns.
  variants: [function, out]
  dtypes: any
  tags: [fresh, selects]
- func: expand_copy(Tensor self, SymInt[] size, *, bool implicit=False) -> Tensor
  doc: A contiguous copy of the view that `expand` returns.
  variants: [function, out]
  dtypes: any
  tags: [fresh, selects]
- func: narrow_copy(Tensor self, int dim, SymInt start, SymInt length) -> Tensor
  doc: A contiguous copy of the view that `narrow` returns.
  variants: [function, method, out]
  dtypes: any
  tags: [fresh, selects]
- func: permute_copy(Tensor self, int[] dims) -> Tensor
  doc: A contiguous copy of the view that `permute` returns.
  variants: [function, out]
  dtypes: any
  tags: [fresh, selects]
- func: select_copy.int(Tensor self, int dim, SymInt index) -> Tensor
  doc: A contiguous copy of the view that `select` returns.
  variants: [function, out]
  dtypes: any
  tags: [fresh, selects]
- func: slice_copy.Tensor(Tensor self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) -> Tensor
  doc: A contiguous copy of the view that `slice` returns.
  out_name: Tensor_out
  variants: [function, out]
  dtypes: any
  tags: [fresh, selects]
- func: squeeze_copy(Tensor self) -> Tensor
  doc: A contiguous copy of the view that `squeeze` returns.
  variants: [function, out]
  dtypes: any
  tags: [fresh, selects]
- func: squeeze_copy.dim(Tensor self, int dim) -> Tensor
  like: squeeze_copy
- func: squeeze_copy.dims(Tensor self, int[] dim) -> Tensor
  like: squeeze_copy
- func: t_copy(Tensor self) -> Tensor
  doc: A contiguous copy of the view that `t` returns.
  variants: [function, out]
  dtypes: any
  tags: [fresh, selects]
- func: transpose_copy.int(Tensor self, int dim0, int dim1) -> Tensor
  doc: A contiguous copy of the view that `transpose` returns.
  variants: [function, out]
  dtypes: any
  tags: [fresh, selects]
- func: unfold_copy(Tensor self, int dimension, int size, int step) -> Tensor
  doc: A contiguous copy of the view that `unfold` returns.
  variants: [function, out]
  dtypes: any
  tags: [fresh, selects]
- func: unsqueeze_copy(Tensor self, int dim) -> Tensor
  doc: A contiguous copy of the view that `unsqueeze` returns.
  variants: [function, out]
  dtypes: any
  tags: [fresh, selects]
- func: view_copy(Tensor self, SymInt[] size) -> Tensor
  doc: A contiguous copy of self, with these sizes.
  variants: [function, out]
  dtypes: any
  tags: [fresh, selects]
- func: view_copy.dtype(Tensor self, ScalarType dtype) -> Tensor
  like: view_copy
  doc: A contiguous copy of self's bytes, as another dtype.
  tags: [fresh]

- func: split_copy.Tensor(Tensor self, SymInt split_size, int dim=0) -> Tensor[]
  doc: A contiguous copy of each result of `split`.
  variants: [function, out]
  out_name: Tensor_out
  dtypes: any
  tags: [fresh, selects]

- func: split_with_sizes_copy(Tensor self, SymInt[] split_sizes, int dim=0) -> Tensor[]
  doc: A contiguous copy of each result of `split_with_sizes`.
  variants: [function, out]
  dtypes: any
  tags: [fresh, selects]

- func: unbind_copy.int(Tensor self, int dim=0) -> Tensor[]
  doc: A contiguous copy of each result of `unbind`.
  variants: [function, out]
  dtypes: any
  tags: [fresh, selects]

- func: view_as_real_copy(Tensor self) -> Tensor
  doc: A contiguous copy of the result of `view_as_real`.
  dtypes: complex
  tags: [fresh]

- func: view_as_complex_copy(Tensor self) -> Tensor
  doc: A contiguous copy of the result of `view_as_complex`.
  dtypes: [float32, float64]
  tags: [fresh]

- func: _conj_copy(Tensor self) -> Tensor
  alias_of: _conj_physical
  variants: [function]

# Concatenating and stacking
- func: cat(Tensor[] tensors, int dim=0) -> Tensor
  doc: Joins tensors along dim, and promotes their dtypes. A tensor of shape [0] is skipped.
  variants: [function, out]
  dispatch: {All: cat_kernel}
  flags: [casts_out]
  dtypes: [all, complex]
  tags: [selects]
- func: concat(Tensor[] tensors, int dim=0) -> Tensor
  alias_of: cat
- func: concatenate(Tensor[] tensors, int dim=0) -> Tensor
  alias_of: cat
- func: stack(Tensor[] tensors, int dim=0) -> Tensor
  doc: Joins tensors of one shape along a new dim.
  variants: [function, out]
  flags: [casts_out]
  dtypes: [all, complex]
  tags: [fresh, selects]
- func: vstack(Tensor[] tensors) -> Tensor
  doc: Joins tensors along dim 0, treating each vector as a row.
  variants: [function, out]
  dtypes: [all, complex]
  tags: [fresh, selects]
- func: dstack(Tensor[] tensors) -> Tensor
  doc: Joins tensors along dim 2, after applying atleast_3d to each.
  variants: [function, out]
  dtypes: [all, complex]
  tags: [fresh, selects]
- func: column_stack(Tensor[] tensors) -> Tensor
  doc: Joins tensors along dim 1, treating each vector as a column.
  variants: [function, out]
  dtypes: [all, complex]
  tags: [fresh, selects]
- func: hstack(Tensor[] tensors) -> Tensor
  doc: Joins tensors along dim 1, or along dim 0 if they are vectors.
  variants: [function, out]
  dtypes: [all, complex]
  tags: [fresh, selects]

- func: _chunk_cat(Tensor[] tensors, int dim, int num_chunks) -> Tensor
  doc: >
    Pads each tensor along dim to num_chunks equal chunks, flattens each chunk, and joins the
    tensors' chunks of one number.
  variants: [function, out]
  dtypes: [all, complex]
  native: chunk_cat
  tags: [fresh, selects]
- func: block_diag(Tensor[] tensors) -> Tensor
  doc: A matrix with these matrices along its diagonal, and zeros elsewhere.
  variants: [function, out]
  dtypes: [all, complex]
  tags: [fresh, selects]
- func: cartesian_prod(Tensor[] tensors) -> Tensor
  doc: A row for each way to take one element of each vector. One vector is returned as it is.
  dtypes: [all, complex]
  tags: [selects]
- func: combinations(Tensor self, int r=2, bool with_replacement=False) -> Tensor
  doc: A row for each way to choose r elements of a vector, in their order.
  dtypes: [all, complex]
  tags: [fresh, selects]

# Reordering and repeating
- func: flip(Tensor self, int[] dims) -> Tensor
  doc: Reverses the order of the elements along each of dims.
  variants: [function, method, out]
  dispatch: {All: flip_kernel}
  dtypes: any
  tags: [selects]
- func: fliplr(Tensor self) -> Tensor
  doc: Reverses dim 1.
  variants: [function, method]
  dtypes: [all, complex]
  tags: [fresh, selects]
- func: flipud(Tensor self) -> Tensor
  doc: Reverses dim 0.
  variants: [function, method]
  dtypes: [all, complex]
  tags: [fresh, selects]
- func: rot90(Tensor self, int k=1, int[] dims=[0,1]) -> Tensor
  doc: Rotates self by k right angles, from the first of dims towards the second.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh, selects]
- func: roll(Tensor self, SymInt[1] shifts, int[1] dims=[]) -> Tensor
  doc: Shifts along dims, wrapping around. Without dims, it shifts the flattened tensor.
  variants: [function, method, out]
  dtypes: any
  tags: [fresh, selects]
- func: fft_fftshift(Tensor self, int[1]? dim=None) -> Tensor
  doc: Rolls each dim by half its size, which puts the zero frequency in the middle.
  dtypes: [all, complex]
  tags: [fresh, selects]
- func: fft_ifftshift(Tensor self, int[1]? dim=None) -> Tensor
  doc: Undoes `fft_fftshift`.
  dtypes: [all, complex]
  tags: [fresh, selects]
- func: repeat(Tensor self, SymInt[] repeats) -> Tensor
  doc: Repeats the whole of self along each dimension.
  variants: [method, out]
  dtypes: any
  tags: [fresh, selects]
- func: tile(Tensor self, SymInt[] dims) -> Tensor
  doc: Works like repeat, but dims may leave out leading dimensions, which are then not repeated.
  variants: [function, method]
  dtypes: any
  tags: [fresh, selects]
- func: repeat_interleave.Tensor(Tensor repeats, *, SymInt? output_size=None) -> Tensor
  doc: A vector that holds each index i repeats[i] times. Without output_size, it waits for a GPU.
  variants: [function, out]
  out_name: Tensor_out
  flags: [mixed_devices]
  dtypes: [all, complex]
  tags: [fresh, data_dependent]
- func: repeat_interleave.self_Tensor(Tensor self, Tensor repeats, int? dim=None, *, SymInt? output_size=None) -> Tensor
  like: repeat_interleave.Tensor
  doc: >
    Repeats the i-th slice along dim repeats[i] times, or without dim the i-th element. Without
    output_size, it waits for a GPU.
  variants: [function, method]
  tags: [fresh, data_dependent, selects]
- func: repeat_interleave.self_int(Tensor self, SymInt repeats, int? dim=None, *, SymInt? output_size=None) -> Tensor
  like: repeat_interleave.Tensor
  doc: Repeats each slice along dim this many times in a row, or without dim each element.
  variants: [function, method]
  tags: [fresh, selects]
- func: pixel_shuffle(Tensor self, int upscale_factor) -> Tensor
  doc: Rearranges [..., C * f * f, H, W] to [..., C, H * f, W * f], where f is upscale_factor.
  variants: [function, out]
  dtypes: [all, complex]
  tags: [fresh, selects]
- func: pixel_unshuffle(Tensor self, int downscale_factor) -> Tensor
  doc: The inverse of `pixel_shuffle`.
  variants: [function, out]
  dtypes: [all, complex]
  tags: [fresh, selects]
- func: channel_shuffle(Tensor self, SymInt groups) -> Tensor
  doc: Divides the channels of [N, C, ...] into groups, and interleaves the groups.
  variants: [function, out]
  dtypes: [all, complex]
  tags: [fresh, selects]
- func: im2col(Tensor self, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> Tensor
  doc: Copies the sliding patches of [N, C, H, W] into the columns of [N, C * kernel area, patches].
  variants: [function, out]
  dtypes: [all, complex]
  tags: [fresh, selects]
- func: col2im(Tensor self, SymInt[2] output_size, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> Tensor
  doc: Sums columns that are laid out as im2col's result back into an image of output_size.
  variants: [function, out]
  tags: [fresh, well_conditioned]

# Diagonals and triangles
- func: diag_embed(Tensor self, int offset=0, int dim1=-2, int dim2=-1) -> Tensor
  doc: Matrices of zeros that have the last dimension of self on a diagonal.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh, selects]
- func: diag(Tensor self, int diagonal=0) -> Tensor
  doc: Puts a vector on the diagonal of a new matrix, or copies the diagonal out of a matrix.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh, selects]
- func: diagflat(Tensor self, int offset=0) -> Tensor
  doc: The diagonal matrix of the flattened self.
  variants: [function, method]
  dtypes: [all, complex]
  tags: [fresh, selects]
- func: fill_diagonal_(Tensor(a!) self, Scalar fill_value, bool wrap=False) -> Tensor(a!)
  doc: >
    Sets the elements whose indices are all equal. With wrap, the diagonal of a tall matrix starts
    again after each gap of one row.
  variants: [method]
  dtypes: [all, complex]
  tags: [selects]
- func: trace(Tensor self) -> Tensor
  doc: The sum of the diagonal.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh]
- func: tril(Tensor self, SymInt diagonal=0) -> Tensor
  doc: Keeps the lower triangle of each matrix up to this diagonal, and zeroes the rest.
  variants: [function, method, inplace, out]
  native: triangle
  flags: [updates_self]
  dispatch: {All: tril_kernel}
  dtypes: [all, complex]
  tags: [selects]
- func: triu(Tensor self, SymInt diagonal=0) -> Tensor
  doc: Keeps the upper triangle of each matrix from this diagonal on, and zeroes the rest.
  variants: [function, method, inplace, out]
  native: triangle
  flags: [updates_self]
  dispatch: {All: triu_kernel}
  dtypes: [all, complex]
  tags: [selects]

# Padding
- func: pad(Tensor self, SymInt[] pad, str mode="constant", float? value=None) -> Tensor
  doc: >
    Pads the last dimensions. pad holds the amounts before and after each, starting with the last
    dimension. mode is "constant", "reflect", "replicate" or "circular".
  dtypes: [all, complex]
  tags: [fresh, selects]
- func: constant_pad_nd(Tensor self, SymInt[] pad, Scalar value=0) -> Tensor
  doc: >
    Pads the last dimensions with value. pad holds the amounts before and after each, starting with
    the last dimension. A negative amount crops.
  variants: [function, out]
  dtypes: any
  tags: [fresh, selects]
- func: reflection_pad1d(Tensor self, SymInt[2] padding) -> Tensor
  doc: Pads by mirroring self at each edge, without repeating the edge element.
  variants: [function, out]
  dispatch: {All: reflection_pad1d_kernel}
  dtypes: [all, complex]
  tags: [selects]
- func: reflection_pad1d_backward(Tensor grad_output, Tensor self, SymInt[2] padding) -> Tensor
  doc: The gradient of reflection_pad1d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: [floating, complex]
  tags: [fresh]
- func: reflection_pad2d(Tensor self, SymInt[4] padding) -> Tensor
  doc: Pads by mirroring self at each edge, without repeating the edge element.
  variants: [function, out]
  dispatch: {All: reflection_pad2d_kernel}
  dtypes: [all, complex]
  tags: [selects]
- func: reflection_pad2d_backward(Tensor grad_output, Tensor self, SymInt[4] padding) -> Tensor
  doc: The gradient of reflection_pad2d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: [floating, complex]
  tags: [fresh]
- func: reflection_pad3d(Tensor self, SymInt[6] padding) -> Tensor
  doc: Pads by mirroring self at each edge, without repeating the edge element.
  variants: [function, out]
  dispatch: {All: reflection_pad3d_kernel}
  dtypes: [all, complex]
  tags: [selects]
- func: reflection_pad3d_backward(Tensor grad_output, Tensor self, SymInt[6] padding) -> Tensor
  doc: The gradient of reflection_pad3d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: [floating, complex]
  tags: [fresh]
- func: replication_pad1d(Tensor self, SymInt[2] padding) -> Tensor
  doc: Pads by repeating the element at each edge.
  variants: [function, out]
  dispatch: {All: replication_pad1d_kernel}
  dtypes: [all, complex]
  tags: [selects]
- func: replication_pad1d_backward(Tensor grad_output, Tensor self, SymInt[2] padding) -> Tensor
  doc: The gradient of replication_pad1d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: [floating, complex]
  tags: [fresh]
- func: replication_pad2d(Tensor self, SymInt[4] padding) -> Tensor
  doc: Pads by repeating the element at each edge.
  variants: [function, out]
  dispatch: {All: replication_pad2d_kernel}
  dtypes: [all, complex]
  tags: [selects]
- func: replication_pad2d_backward(Tensor grad_output, Tensor self, SymInt[4] padding) -> Tensor
  doc: The gradient of replication_pad2d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: [floating, complex]
  tags: [fresh]
- func: replication_pad3d(Tensor self, SymInt[6] padding) -> Tensor
  doc: Pads by repeating the element at each edge.
  variants: [function, out]
  dispatch: {All: replication_pad3d_kernel}
  dtypes: [all, complex]
  tags: [selects]
- func: replication_pad3d_backward(Tensor grad_output, Tensor self, SymInt[6] padding) -> Tensor
  doc: The gradient of replication_pad3d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: [floating, complex]
  tags: [fresh]

# ==================================================================================================
# indexing
# An index out of range throws. On a GPU, the next wait for it does.
# ==================================================================================================

# Reading at indices
- func: gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor
  doc: >
    Replaces each element's coordinate along dim by the value of index there, and reads self. The
    result has the shape of index.
  variants: [function, method, out]
  dispatch: {All: gather_kernel}
  dtypes: any
  tags: [selects]
- func: index_select(Tensor self, int dim, Tensor index) -> Tensor
  doc: Copies the slices of self along dim at the positions in index.
  variants: [function, method, out]
  dispatch: {All: index_select_kernel}
  dtypes: any
  tags: [selects]
- func: take(Tensor self, Tensor index) -> Tensor
  doc: Reads the flattened self at the positions in index. The result has the shape of index.
  variants: [function, method, out]
  dispatch: {All: take_kernel}
  dtypes: [all, complex]
  tags: [selects]
- func: take_along_dim(Tensor self, Tensor indices, int? dim=None) -> Tensor
  doc: >
    Works like gather, but self and indices broadcast in the other dimensions. Without dim, it reads
    the flattened self.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh, selects]

# Advanced indexing
- func: index.Tensor(Tensor self, Tensor?[] indices) -> Tensor
  doc: Advanced indexing by integer tensors and masks, as in NumPy. With a mask, it waits for a GPU.
  variants: [function, method, out]
  out_name: Tensor_out
  flags: [mixed_devices]
  dtypes: any
  tags: [fresh, data_dependent, selects]
- func: index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor
  doc: >
    A copy of self with values written, or with accumulate added, at the elements that `index` would
    read. If a GPU writes to one element twice, either value may remain. A mask that comes with
    other indices waits for a GPU.
  variants: [function, method, out]
  flags: [mixed_devices]
  dtypes: any
  tags: [fresh, data_dependent, well_conditioned]
- func: index_put_(Tensor(a!) self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor(a!)
  doc: index_put in place.
  variants: [function, method]
  flags: [mixed_devices]
  dtypes: [all, complex]
  tags: [data_dependent, well_conditioned]

- func: _unsafe_masked_index(Tensor self, Tensor mask, Tensor?[] indices, Scalar fill) -> Tensor
  doc: >
    `index`, with fill where mask is false. The indices there may be out of range.
  dtypes: [all, complex]
  native: unsafe_masked_index
  tags: [fresh, selects]

- func: _unsafe_masked_index_put_accumulate(Tensor self, Tensor mask, Tensor?[] indices, Tensor values) -> Tensor
  doc: >
    `index_put` with accumulate, of the values where mask is true. The other indices may be out of
    range.
  dtypes: [all, complex]
  native: unsafe_masked_index_put
  tags: [fresh, well_conditioned]

# Writing at indices
- func: scatter.src(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
  doc: >
    Writes src or value into self, with each element's coordinate along dim replaced by the value of
    index there. If a GPU writes to one element twice, either value may remain.
  variants: [function, method, inplace, out]
  flags: [updates_self]
  dispatch: {All: scatter_kernel}
  dtypes: [all, complex]
  tags: [selects]
- func: scatter.value(Tensor self, int dim, Tensor index, Scalar value) -> Tensor
  like: scatter.src
- func: scatter.reduce(Tensor self, int dim, Tensor index, Tensor src, *, str reduce) -> Tensor
  like: scatter.src
  doc: >
    Works like scatter, but combines the new values with self by reduce, which is "add" or
    "multiply".
  tags: []
- func: scatter.value_reduce(Tensor self, int dim, Tensor index, Scalar value, *, str reduce) -> Tensor
  like: scatter.src
  doc: >
    Works like scatter, but combines the new values with self by reduce, which is "add" or
    "multiply".
  tags: []
- func: scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
  doc: Works like scatter, but adds src to self.
  variants: [function, method, inplace, out]
  native: scatter
  flags: [updates_self]
  dispatch: {All: scatter_add_kernel}
  dtypes: [all, complex]
  tags: [well_conditioned]
- func: scatter_reduce.two(Tensor self, int dim, Tensor index, Tensor src, str reduce, *, bool include_self=True) -> Tensor
  doc: >
    Works like scatter, but combines src with self by "sum", "prod", "mean", "amax" or "amin".
    Unless include_self is true, an element that receives values loses its old one.
  variants: [function, method, inplace, out]
  native: scatter
  flags: [updates_self]
  dispatch: {All: scatter_reduce_kernel}
- func: index_copy(Tensor self, int dim, Tensor index, Tensor source) -> Tensor
  doc: Writes the slices of source along dim to the positions in index.
  variants: [function, method, inplace, out]
  flags: [updates_self]
  dispatch: {All: index_copy_kernel}
  dtypes: any
  tags: [selects]
- func: index_add(Tensor self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor
  doc: Adds alpha times the slices of source along dim to the positions in index.
  variants: [function, method, inplace, out]
  flags: [updates_self]
  dispatch: {All: index_add_kernel}
  dtypes: [all, complex]
  tags: [well_conditioned]
- func: index_reduce(Tensor self, int dim, Tensor index, Tensor source, str reduce, *, bool include_self=True) -> Tensor
  doc: >
    Combines the slices of source along dim with those at the positions in index, as scatter_reduce
    does.
  variants: [function, method, inplace, out]
  flags: [updates_self]
  dispatch: {All: index_reduce_kernel}
- func: index_fill.int_Scalar(Tensor self, int dim, Tensor index, Scalar value) -> Tensor
  doc: Fills the slices along dim at the positions in index with value.
  variants: [function, method, inplace, out]
  flags: [updates_self]
  dispatch: {All: index_fill_kernel}
  dtypes: [all, complex]
  tags: [selects]
- func: index_fill.int_Tensor(Tensor self, int dim, Tensor index, Tensor value) -> Tensor
  like: index_fill.int_Scalar
- func: put(Tensor self, Tensor index, Tensor source, bool accumulate=False) -> Tensor
  doc: Writes source, or with accumulate adds it, to the flattened self at the positions in index.
  variants: [function, method, inplace, out]
  flags: [updates_self]
  dispatch: {All: put_kernel}
  dtypes: [all, complex]
  tags: [well_conditioned]
- func: one_hot(Tensor self, int num_classes=-1) -> Tensor
  doc: >
    Encodes each class index as a new last dimension that is 1 at that index and 0 elsewhere.
    Without num_classes, it waits for a GPU.
  dtypes: [int64]
  tags: [fresh, data_dependent]

# Masks
- func: nonzero(Tensor self) -> Tensor
  doc: A matrix with a row of coordinates for each element that is not 0. Waits for a GPU.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh, data_dependent]
- func: argwhere(Tensor self) -> Tensor
  alias_of: nonzero
  variants: [function, method]
- func: where(Tensor condition) -> Tensor[]
  doc: >
    The coordinates of the elements that are not 0, as one vector for each dimension. Waits for a
    GPU.
  dtypes: [all, complex]
  tags: [data_dependent]
- func: nonzero_numpy(Tensor self) -> Tensor[]
  alias_of: where
  doc: Another name for the overload of `where` that takes only a condition.
  variants: [function, method]

- func: nonzero_static(Tensor self, *, SymInt size, int fill_value=-1) -> Tensor
  doc: >
    The first `size` rows of `nonzero`, with fill_value in those that it lacks. It does not wait for
    a GPU.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh]
- func: masked_select(Tensor self, Tensor mask) -> Tensor
  doc: A vector of the elements where the mask is true. Waits for a GPU.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh, data_dependent, selects]
- func: masked_scatter(Tensor self, Tensor mask, Tensor source) -> Tensor
  doc: Replaces the elements where the mask is true by those of source, in order.
  variants: [function, method, inplace, out]
  dtypes: [all, complex]
  tags: [fresh, selects]

# Embeddings
- func: embedding(Tensor weight, Tensor indices, SymInt padding_idx=-1, bool scale_grad_by_freq=False, bool sparse=False) -> Tensor
  doc: Looks up a row of weight for each of indices.
  variants: [function, out]
  dispatch: {All: embedding_kernel}
  dtypes: any
  tags: [selects]
- func: embedding_dense_backward(Tensor grad_output, Tensor indices, SymInt num_weights, SymInt padding_idx, bool scale_grad_by_freq) -> Tensor
  doc: The gradient of embedding for its weight.
  variants: [function, out]
  dtypes: floating
  tags: [fresh]
- func: embedding_backward(Tensor grad, Tensor indices, SymInt num_weights, SymInt padding_idx, bool scale_grad_by_freq, bool sparse) -> Tensor
  doc: The gradient of embedding for its weight. Throws if sparse is true.
  dtypes: floating
  tags: [fresh]
- func: embedding_renorm_(Tensor(a!) self, Tensor indices, float max_norm, float norm_type) -> Tensor(a!)
  doc: Scales each row that indices refer to, so that its norm is at most max_norm.
  dtypes: floating
  autogen: [embedding_renorm, embedding_renorm.out]
- func: embedding_bag(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False) -> (Tensor, Tensor, Tensor, Tensor)
  doc: >
    Reduces the rows of each bag of indices by their sum (mode 0), mean (1) or maximum (2). It also
    returns the bag of each index, the size of each bag, and the indices of the maxima.
  dtypes: floating
  tags: [fresh, well_conditioned]
- func: embedding_bag.padding_idx(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq, int mode, bool sparse, Tensor? per_sample_weights, bool include_last_offset, int? padding_idx) -> (Tensor, Tensor, Tensor, Tensor)
  like: embedding_bag
- func: _embedding_bag(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False, int padding_idx=-1) -> (Tensor, Tensor, Tensor, Tensor)
  doc: Works like embedding_bag, but a padding_idx of -1 means that there is no padding.
  variants: [function, out]
  out_args: [out0, out1, out2, out3]
  dtypes: floating
  native: embedding_bag_with_padding
  tags: [fresh, well_conditioned]
- func: _embedding_bag_backward(Tensor grad, Tensor indices, Tensor offsets, Tensor offset2bag, Tensor bag_size, Tensor maximum_indices, SymInt num_weights, bool scale_grad_by_freq, int mode, bool sparse, Tensor? per_sample_weights, int padding_idx=-1) -> Tensor
  doc: The gradient of embedding_bag for its weight. Sparse gradients are refused.
  dtypes: floating
  native: embedding_bag_backward
  tags: [fresh]
- func: _embedding_bag_dense_backward(Tensor grad, Tensor indices, Tensor offset2bag, Tensor bag_size, Tensor maximum_indices, SymInt num_weights, bool scale_grad_by_freq, int mode, Tensor? per_sample_weights, int padding_idx=-1) -> Tensor
  doc: Works like _embedding_bag_backward, but takes no offsets, and so needs offset2bag.
  dtypes: floating
  native: embedding_bag_dense_backward
  tags: [fresh]
- func: _embedding_bag_per_sample_weights_backward(Tensor grad, Tensor weight, Tensor indices, Tensor offsets, Tensor offset2bag, int mode, int padding_idx=-1) -> Tensor
  doc: The gradient of embedding_bag for per_sample_weights.
  dtypes: floating
  native: embedding_bag_per_sample_weights_backward
  tags: [fresh]
- func: _embedding_bag_forward_only(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False, int padding_idx=-1) -> (Tensor, Tensor, Tensor, Tensor)
  alias_of: _embedding_bag

# ==================================================================================================
# reduction
# No dim, or an empty list, means every dimension. Sums of 16-bit floats accumulate in float32 or
# wider.
# ==================================================================================================

# Sums, means and products
- func: sum.dim_IntList(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  doc: The sum over dim. Integers and bool give int64.
  variants: [function, method, out]
  out_name: IntList_out
  dispatch: {All: sum_kernel}
  dtypes: [all, complex]
  tags: [well_conditioned]
- func: sum(Tensor self, *, ScalarType? dtype=None) -> Tensor
  doc: The sum of all elements.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh, well_conditioned]
- func: mean.dim(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  doc: The mean over dim. The mean of no elements is NaN.
  variants: [function, method, out]
  out_name: out
  dispatch: {All: mean_kernel}
  dtypes: [all, complex]
  tags: [bounded]
- func: mean(Tensor self, *, ScalarType? dtype=None) -> Tensor
  doc: The mean of all elements.
  variants: [function, method, out]
  out_name: dtype_out
  dtypes: [all, complex]
  tags: [fresh, bounded]
- func: prod.dim_int(Tensor self, int dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  doc: The product over dim. Integers and bool give int64.
  variants: [function, method, out]
  out_name: int_out
  dispatch: {All: prod_kernel}
  dtypes: [all, complex]
- func: prod(Tensor self, *, ScalarType? dtype=None) -> Tensor
  doc: The product of all elements. Integers and bool give int64.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh]
- func: sum_to_size(Tensor self, SymInt[] size) -> Tensor
  doc: >
    Sums self down to a size that broadcasts to its shape. If there is nothing to sum, it may return
    self.
  variants: [method]
  tags: [view, well_conditioned]
- func: logsumexp(Tensor self, int[1] dim, bool keepdim=False) -> Tensor
  doc: log(sum(exp(self))), without overflow.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh]

- func: special_logsumexp(Tensor self, int[1] dim, bool keepdim=False) -> Tensor
  alias_of: logsumexp
  variants: [function, out]
- func: nansum(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  doc: The sum over dim, with NaN counted as 0.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh]
- func: nanmean(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  doc: The mean over dim of the elements that are not NaN.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh]

- func: segment_reduce(Tensor data, str reduce, *, Tensor? lengths=None, Tensor? indices=None, Tensor? offsets=None, int axis=0, bool unsafe=False, Scalar? initial=None) -> Tensor
  doc: >
    Reduces consecutive runs along axis, which have these lengths or lie between these offsets, by
    "sum", "prod", "mean", "max" or "min".
  dtypes: floating
  tags: [fresh]

- func: hash_tensor(Tensor self, int[1] dim=[], *, bool keepdim=False, int mode=0) -> Tensor
  doc: The exclusive or of the elements' bits as int64 or float64, in uint64.
  variants: [function, method, out]
  dtypes: real
  tags: [fresh]

# Extrema
- func: amax(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor
  doc: The maximum over dim, which is NaN if any element is NaN.
  variants: [function, method, out]
  dispatch: {All: amax_kernel}
  native: extremes
  tags: [selects]
- func: amin(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor
  doc: The minimum over dim, which is NaN if any element is NaN.
  variants: [function, method, out]
  dispatch: {All: amin_kernel}
  native: extremes
  tags: [selects]
- func: argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
  doc: >
    The index of the first maximum along dim, where NaN counts as the largest value. Without dim, it
    is an index into the flattened self.
  variants: [function, method, out]
  dispatch: {All: argmax_kernel}
  dtypes: numeric
  native: arg_extreme
- func: argmin(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
  doc: >
    The index of the first minimum along dim, where NaN counts as the smallest value. Without dim,
    it is an index into the flattened self.
  variants: [function, method, out]
  dispatch: {All: argmin_kernel}
  dtypes: numeric
  native: arg_extreme
- func: max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  doc: The maximum along dim, and its first index.
  variants: [function, method, out]
  out_name: dim_max
  out_args: [max, max_values]
  dispatch: {All: max_kernel}
  native: extreme_with_index
  tags: [selects]
- func: min.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  doc: The minimum along dim, and its first index.
  variants: [function, method, out]
  out_name: dim_min
  out_args: [min, min_indices]
  dispatch: {All: min_kernel}
  native: extreme_with_index
  tags: [selects]
- func: max(Tensor self) -> Tensor
  doc: The largest element.
  variants: [function, method, out]
  out_name: unary_out
  tags: [fresh, selects]
- func: min(Tensor self) -> Tensor
  doc: The smallest element.
  variants: [function, method, out]
  out_name: unary_out
  tags: [fresh, selects]
- func: aminmax(Tensor self, *, int? dim=None, bool keepdim=False) -> (Tensor min, Tensor max)
  doc: Returns the results of amin and amax.
  variants: [function, method, out]
  tags: [fresh, selects]

# Counts of nonzero elements. In `any` and `all`, an empty list reduces no dimension.
- func: count_nonzero.dim_IntList(Tensor self, int[] dim) -> Tensor
  doc: How many elements are not 0.
  variants: [function, method, out]
  dispatch: {All: count_nonzero_kernel}
  dtypes: [all, complex]
- func: count_nonzero(Tensor self, int? dim=None) -> Tensor
  doc: How many elements are not 0.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh]
- func: any(Tensor self) -> Tensor
  doc: Whether any element is not 0.
  variants: [function, method, out]
  out_name: all_out
  dtypes: [all, complex]
  tags: [fresh]
- func: any.dim(Tensor self, int dim, bool keepdim=False) -> Tensor
  like: any
  out_name: out
- func: any.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor
  like: any
  no_default: [dim]
  native: truth
  dispatch: {All: any_kernel}
  tags: []
- func: all(Tensor self) -> Tensor
  doc: Whether no element is 0.
  variants: [function, method, out]
  out_name: all_out
  dtypes: [all, complex]
  tags: [fresh]
- func: all.dim(Tensor self, int dim, bool keepdim=False) -> Tensor
  like: all
  out_name: out
- func: all.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor
  like: all
  no_default: [dim]
  native: truth
  dispatch: {All: all_kernel}
  tags: []

# Variances
- func: var(Tensor self, bool unbiased=True) -> Tensor
  doc: >
    The variance. Its divisor is the count minus the correction, which is 1 by default, and 0 if
    unbiased is false.
  variants: [function, method]
  no_default: [unbiased]
  dtypes: [floating, complex]
  tags: [fresh]
- func: var.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> Tensor
  like: var
  variants: [function, method, out]
  out_name: out
  no_default: [unbiased]
- func: var.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> Tensor
  like: var
  variants: [function, method, out]
  native: spread
  dispatch: {All: var_kernel}
  tags: []
- func: var_mean(Tensor self, bool unbiased=True) -> (Tensor, Tensor)
  doc: Returns the results of var and mean.
  no_default: [unbiased]
  dtypes: [floating, complex]
  tags: [fresh]
- func: var_mean.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> (Tensor, Tensor)
  like: var_mean
  no_default: [unbiased]
- func: var_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> (Tensor, Tensor)
  like: var_mean
  variants: [function, out]
  out_args: [out0, out1]
  native: spread_and_mean
  dispatch: {All: var_mean_kernel}
  tags: []
- func: std(Tensor self, bool unbiased=True) -> Tensor
  doc: The standard deviation, which is the square root of var.
  variants: [function, method]
  no_default: [unbiased]
  dtypes: [floating, complex]
  tags: [fresh]
- func: std.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> Tensor
  like: std
  variants: [function, method, out]
  out_name: out
  no_default: [unbiased]
- func: std.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> Tensor
  like: std
  variants: [function, method, out]
  native: spread
  dispatch: {All: std_kernel}
  tags: []
- func: std_mean(Tensor self, bool unbiased=True) -> (Tensor, Tensor)
  doc: Returns the results of std and mean.
  no_default: [unbiased]
  dtypes: [floating, complex]
  tags: [fresh]
- func: std_mean.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> (Tensor, Tensor)
  like: std_mean
  no_default: [unbiased]
- func: std_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> (Tensor, Tensor)
  like: std_mean
  variants: [function, out]
  out_args: [out0, out1]
  native: spread_and_mean
  dispatch: {All: std_mean_kernel}
  tags: []

- func: cov(Tensor self, *, int correction=1, Tensor? fweights=None, Tensor? aweights=None) -> Tensor
  doc: >
    The covariances between the rows. fweights count each column's repeats, and aweights give its
    importance.
  variants: [function, method]
  dtypes: [numeric, complex]
  tags: [fresh]

- func: corrcoef(Tensor self) -> Tensor
  doc: Pearson's correlations between the rows.
  variants: [function, method]
  dtypes: [numeric, complex]
  tags: [fresh]

# Scans
- func: cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
  doc: The running sum. Integers and bool give int64.
  variants: [function, method, inplace, out]
  native: running_total
  dispatch: {All: cumsum_kernel}
  dtypes: [all, complex]
- func: cumprod(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
  doc: The running product. Integers and bool give int64.
  variants: [function, method, inplace, out]
  native: running_total
  dispatch: {All: cumprod_kernel}
  dtypes: [all, complex]
- func: logcumsumexp(Tensor self, int dim) -> Tensor
  doc: The running logsumexp.
  variants: [function, method, out]
  dtypes: [floating, complex]
  dispatch: {All: logcumsumexp_kernel}
- func: cummax(Tensor self, int dim) -> (Tensor values, Tensor indices)
  doc: The running maximum along dim, and the last index at which it occurred.
  variants: [function, method, out]
  native: running_extreme
  dispatch: {All: cummax_kernel}
  tags: [selects]
- func: cummin(Tensor self, int dim) -> (Tensor values, Tensor indices)
  doc: The running minimum along dim, and the last index at which it occurred.
  variants: [function, method, out]
  native: running_extreme
  dispatch: {All: cummin_kernel}
  tags: [selects]

# Integrals
- func: trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor
  doc: The integral of y along dim by the trapezoidal rule, at the points x or with a spacing of dx.
  dtypes: [all, complex]
  tags: [fresh]
- func: trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor
  like: trapezoid.x
- func: trapz.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor
  alias_of: trapezoid.x
- func: trapz.dx(Tensor y, *, float dx=1.0, int dim=-1) -> Tensor
  doc: Does what `trapezoid` does.
  dtypes: [all, complex]
  tags: [fresh]
- func: cumulative_trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor
  doc: The integrals of y by the trapezoidal rule, from its first point to each later one.
  dtypes: [all, complex]
  tags: [fresh]
- func: cumulative_trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor
  like: cumulative_trapezoid.x

# Histograms
- func: histc(Tensor self, int bins=100, Scalar min=0, Scalar max=0) -> Tensor
  doc: >
    Counts the elements in bins of equal width from min to max. If those are equal, the bins cover
    the range of self.
  variants: [function, method, out]
  dtypes: numeric
  tags: [fresh]

- func: histogram.bins_tensor(Tensor self, Tensor bins, *, Tensor? weight=None, bool density=False) -> (Tensor hist, Tensor bin_edges)
  doc: >
    Counts the elements, or sums their weights, between each two edges, and returns the edges too.
    Given a number of bins but no range, it waits for a GPU.
  variants: [function, method, out]
  dtypes: floating
  tags: [fresh]

- func: histogram.bin_ct(Tensor self, int bins=100, *, float[]? range=None, Tensor? weight=None, bool density=False) -> (Tensor hist, Tensor bin_edges)
  like: histogram.bins_tensor
  variants: [function, method, out]
  tags: [fresh, synchronizes]

- func: histogramdd(Tensor self, int[] bins, float[]? range=None, Tensor? weight=None, bool density=False) -> (Tensor hist, Tensor[] bin_edges)
  doc: >
    `histogram` of points [..., D], with bins along each of the D dimensions.
  dtypes: floating
  tags: [fresh, synchronizes]

- func: histogramdd.int_bins(Tensor self, int bins, float[]? range=None, Tensor? weight=None, bool density=False) -> (Tensor hist, Tensor[] bin_edges)
  like: histogramdd

- func: histogramdd.TensorList_bins(Tensor self, Tensor[] bins, float[]? range=None, Tensor? weight=None, bool density=False) -> (Tensor hist, Tensor[] bin_edges)
  like: histogramdd
- func: bincount(Tensor self, Tensor? weights=None, SymInt minlength=0) -> Tensor
  doc: >
    Counts how often each integer from 0 occurs in self, or sums the weights of its occurrences.
    Waits for a GPU.
  variants: [function, method, out]
  dtypes: integer
  tags: [fresh, data_dependent]

# ==================================================================================================
# sorting
# NaN is the largest value, and every sort is stable.
# ==================================================================================================

# Sorting, and selecting by rank
- func: sort(Tensor self, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
  doc: The values sorted along dim, and their indices in self. The sort is always stable.
  variants: [function, method, out]
  out_name: values
  dispatch: {All: sort_kernel}
  tags: [selects]
- func: sort.stable(Tensor self, *, bool? stable, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
  like: sort
  out_name: values_stable
- func: argsort(Tensor self, int dim=-1, bool descending=False) -> Tensor
  doc: The indices that `sort` gives.
  variants: [function, method]
  dispatch: {All: argsort_kernel}
- func: argsort.stable(Tensor self, *, bool stable, int dim=-1, bool descending=False) -> Tensor
  like: argsort
  variants: [function, method, out]
- func: msort(Tensor self) -> Tensor
  doc: The sorted values along dim 0.
  variants: [function, method, out]
  tags: [fresh, selects]
- func: topk(Tensor self, SymInt k, int dim=-1, bool largest=True, bool sorted=True) -> (Tensor values, Tensor indices)
  doc: The k largest or smallest values along dim, in sorted order, and their indices.
  variants: [function, method, out]
  out_name: values
  dispatch: {All: topk_kernel}
  tags: [selects]
- func: kthvalue(Tensor self, SymInt k, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)
  doc: The k-th smallest value along dim, counted from 1, and its index.
  variants: [function, method, out]
  out_name: values
  tags: [fresh, selects]

- func: mode(Tensor self, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)
  doc: The commonest value along dim, or the smallest of several, and an index of it.
  variants: [function, method, out]
  out_name: values
  tags: [fresh, selects]
- func: median(Tensor self) -> Tensor
  doc: >
    The median, which for an even count is the lower of the two middle elements. It is NaN if any
    element is NaN.
  variants: [function, method, out]
  tags: [fresh, selects]
- func: median.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  like: median
  out_name: dim_values
- func: nanmedian(Tensor self) -> Tensor
  doc: Works like median, but ignores NaN.
  variants: [function, method, out]
  tags: [fresh, selects]
- func: nanmedian.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  like: nanmedian
  out_name: dim_values
- func: quantile(Tensor self, Tensor q, int? dim=None, bool keepdim=False, *, str interpolation='linear') -> Tensor
  doc: >
    The quantiles q along dim, or of all the elements. The interpolation is linear, lower, higher,
    nearest or midpoint. A vector q adds a first dimension.
  variants: [function, method, out]
  dtypes: [float32, float64]
  tags: [fresh]
- func: quantile.scalar(Tensor self, float q, int? dim=None, bool keepdim=False, *, str interpolation='linear') -> Tensor
  like: quantile
- func: nanquantile(Tensor self, Tensor q, int? dim=None, bool keepdim=False, *, str interpolation='linear') -> Tensor
  like: quantile
  doc: Does what `quantile` does, but ignores NaN.
- func: nanquantile.scalar(Tensor self, float q, int? dim=None, bool keepdim=False, *, str interpolation='linear') -> Tensor
  like: nanquantile

# Searching
- func: searchsorted.Scalar(Tensor sorted_sequence, Scalar self, *, bool out_int32=False, bool right=False, str? side=None, Tensor? sorter=None) -> Tensor
  doc: >
    The index at which each value of self would be inserted to keep its row of sorted_sequence
    sorted.
  variants: [function, out]
  tags: [fresh]
- func: searchsorted.Tensor(Tensor sorted_sequence, Tensor self, *, bool out_int32=False, bool right=False, str? side=None, Tensor? sorter=None) -> Tensor
  like: searchsorted.Scalar
  out_name: Tensor_out
  dispatch: {All: searchsorted_kernel}
  tags: []
- func: bucketize.Tensor(Tensor self, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor
  doc: The index of the bucket that each value of self falls into, between sorted 1-d boundaries.
  variants: [function, out]
  out_name: Tensor_out
  tags: [fresh]
- func: bucketize.Scalar(Scalar self, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor
  like: bucketize.Tensor
- func: isin.Tensor_Tensor(Tensor elements, Tensor test_elements, *, bool assume_unique=False, bool invert=False) -> Tensor
  doc: Whether each element is among test_elements.
  variants: [function, out]
  tags: [fresh]
- func: isin.Tensor_Scalar(Tensor elements, Scalar test_element, *, bool assume_unique=False, bool invert=False) -> Tensor
  like: isin.Tensor_Tensor
- func: isin.Scalar_Tensor(Scalar element, Tensor test_elements, *, bool assume_unique=False, bool invert=False) -> Tensor
  like: isin.Tensor_Tensor

# Distinct elements
- func: _unique2(Tensor self, bool sorted=True, bool return_inverse=False, bool return_counts=False) -> (Tensor, Tensor, Tensor)
  doc: >
    Returns the sorted distinct elements, the index of each element among them, and their counts.
    Waits for a GPU.
  variants: [function, out]
  out_args: [out0, out1, out2]
  native: unique2
  tags: [fresh, data_dependent]
- func: _unique(Tensor self, bool sorted=True, bool return_inverse=False) -> (Tensor, Tensor)
  doc: Works like _unique2, but returns no counts.
  variants: [function, out]
  out_args: [out0, out1]
  native: unique
  tags: [fresh, data_dependent]
- func: unique_dim(Tensor self, int dim, bool sorted=True, bool return_inverse=False, bool return_counts=False) -> (Tensor, Tensor, Tensor)
  doc: Works like _unique2, but compares whole slices along dim.
  variants: [function, out]
  out_args: [out0, out1, out2]
  tags: [fresh, data_dependent]
- func: unique_consecutive(Tensor self, bool return_inverse=False, bool return_counts=False, int? dim=None) -> (Tensor, Tensor, Tensor)
  doc: Works like _unique2, but does not sort, and merges only equal neighbours.
  variants: [function, out]
  out_args: [out0, out1, out2]
  tags: [fresh, data_dependent]
- func: unique_dim_consecutive(Tensor self, int dim, bool return_inverse=False, bool return_counts=False) -> (Tensor, Tensor, Tensor)
  doc: Works like unique_consecutive, but compares whole slices along dim.
  variants: [function, out]
  out_args: [out0, out1, out2]
  tags: [fresh, data_dependent]

# ==================================================================================================
# linalg
# ==================================================================================================

# Matrix products. Floats use a vendor's GEMM, and integers a portable kernel.
- func: mm(Tensor self, Tensor mat2) -> Tensor
  doc: The matrix product of [m, k] and [k, n].
  variants: [function, method, out]
  dispatch: {All: mm_kernel}
  dtypes: [numeric, complex]
  tags: [contraction]
- func: mm.dtype(Tensor self, Tensor mat2, ScalarType out_dtype) -> Tensor
  doc: mm with a result of out_dtype, which may be float32 for 16-bit floats.
  variants: [function, out]
  dtypes: floating
  dispatch: {All: mm_kernel}
  tags: [contraction]
- func: bmm(Tensor self, Tensor mat2) -> Tensor
  doc: The batched matrix product of [b, m, k] and [b, k, n].
  variants: [function, method, out]
  dispatch: {All: mm_kernel}
  dtypes: [numeric, complex]
  tags: [contraction]
- func: bmm.dtype(Tensor self, Tensor mat2, ScalarType out_dtype) -> Tensor
  doc: bmm with a result of out_dtype, which may be float32 for 16-bit floats.
  variants: [function, out]
  dtypes: floating
  dispatch: {All: mm_kernel}
  tags: [contraction]
- func: addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  doc: beta * self + alpha * mm(mat1, mat2). With a beta of 0, self is not read.
  variants: [function, method, inplace, out]
  dispatch: {All: addmm_kernel}
  dtypes: [numeric, complex]
  tags: [contraction]
- func: addmm.dtype(Tensor self, Tensor mat1, Tensor mat2, ScalarType out_dtype, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  doc: addmm with a result of out_dtype, which may be float32 for 16-bit floats.
  variants: [function, out]
  dtypes: floating
  dispatch: {All: addmm_kernel}
  tags: [contraction]
- func: baddbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  doc: beta * self + alpha * bmm(batch1, batch2).
  variants: [function, method, inplace, out]
  dispatch: {All: addmm_kernel}
  dtypes: [numeric, complex]
  tags: [contraction]
- func: baddbmm.dtype(Tensor self, Tensor batch1, Tensor batch2, ScalarType out_dtype, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  doc: baddbmm with a result of out_dtype, which may be float32 for 16-bit floats.
  variants: [function, out]
  dtypes: floating
  dispatch: {All: addmm_kernel}
  tags: [contraction]
- func: _addmm_activation(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1, bool use_gelu=False) -> Tensor
  doc: >
    addmm followed by relu, or with use_gelu by gelu. As in ATen, gelu is the tanh form on CUDA and
    exact on the CPU.
  variants: [function, method, out]
  dispatch: {All: addmm_activation_kernel}
  native: addmm_activation
  dtypes: numeric
  tags: [contraction]
- func: matmul(Tensor self, Tensor other) -> Tensor
  doc: The product of vectors, matrices or broadcast batches of them, as in NumPy.
  variants: [function, method, out]
  dtypes: [numeric, complex]
  tags: [fresh, contraction]

- func: linalg_matmul(Tensor self, Tensor other) -> Tensor
  alias_of: matmul
  variants: [function, out]
- func: linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor
  doc: input times the transpose of weight, plus bias.
  variants: [function, out]
  dtypes: [numeric, complex]
  tags: [fresh, contraction]
- func: _grouped_mm(Tensor self, Tensor mat2, Tensor? offs=None, Tensor? bias=None, ScalarType? out_dtype=None) -> Tensor
  doc: >
    A matrix product for each group, as in a mixture of experts. A 3-d operand has a matrix for each
    group. A 2-d operand is cut into groups that end at offs, and reading those may wait for a GPU.
  dtypes: floating
  native: grouped_mm
  tags: [fresh, synchronizes, contraction]

# Products of vectors and tensors
- func: dot(Tensor self, Tensor tensor) -> Tensor
  doc: The inner product of two vectors.
  variants: [function, method, out]
  dtypes: [numeric, complex]
  tags: [fresh, contraction]
- func: vdot(Tensor self, Tensor other) -> Tensor
  doc: The dot product of the conjugate of self with other.
  variants: [function, method, out]
  dtypes: [numeric, complex]
  tags: [fresh, contraction]
- func: linalg_cross(Tensor self, Tensor other, *, int dim=-1) -> Tensor
  doc: The cross products of the vectors along dim, whose size must be 3.
  variants: [function, out]
  dtypes: [numeric, complex]
  tags: [fresh]
- func: cross(Tensor self, Tensor other, int? dim=None) -> Tensor
  doc: linalg_cross, by default along the first dimension of size 3.
  variants: [function, method, out]
  dtypes: [numeric, complex]
  tags: [fresh]
- func: mv(Tensor self, Tensor vec) -> Tensor
  doc: A matrix times a vector.
  variants: [function, method, out]
  dtypes: [numeric, complex]
  tags: [fresh, contraction]
- func: addmv(Tensor self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  doc: beta * self + alpha * mv(mat, vec).
  variants: [function, method, inplace, out]
  dtypes: [numeric, complex]
  tags: [fresh, contraction]
- func: addbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  doc: beta * self + alpha * the sum of the products of the batches.
  variants: [function, method, inplace, out]
  dtypes: [numeric, complex]
  tags: [fresh, contraction]
- func: outer(Tensor self, Tensor vec2) -> Tensor
  doc: The outer product of two vectors.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh, well_conditioned]

- func: ger(Tensor self, Tensor vec2) -> Tensor
  alias_of: outer
  variants: [function, method, out]
- func: addr(Tensor self, Tensor vec1, Tensor vec2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  doc: beta * self + alpha * outer(vec1, vec2). A beta of 0 ignores self, even if it is NaN.
  variants: [function, method, inplace, out]
  dtypes: [all, complex]
  tags: [fresh, well_conditioned]
- func: kron(Tensor self, Tensor other) -> Tensor
  doc: The Kronecker product, in which each element of self scales a copy of other.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh, well_conditioned]
- func: linalg_vecdot(Tensor x, Tensor y, *, int dim=-1) -> Tensor
  doc: The sum of conj(x) * y along dim.
  variants: [function, out]
  dtypes: [floating, complex]
  tags: [fresh, well_conditioned]
- func: linalg_multi_dot(Tensor[] tensors) -> Tensor
  doc: >
    The product of a chain of matrices, in the order that takes the fewest multiplications. The
    first and the last may be vectors.
  variants: [function, out]
  dtypes: [all, complex]
  tags: [fresh, contraction]

- func: chain_matmul(Tensor[] matrices) -> Tensor
  doc: >
    `linalg_multi_dot` for matrices alone.
  variants: [function, out]
  dtypes: [all, complex]
  tags: [fresh, contraction]
- func: linalg_vander(Tensor x, *, SymInt? N=None) -> Tensor
  doc: The powers of x from 0 to N - 1, along a new last dimension.
  dtypes: [all, complex]
  tags: [fresh]
- func: inner(Tensor self, Tensor other) -> Tensor
  doc: The inner products of self and other along their last dimensions.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh, contraction]
- func: tensordot(Tensor self, Tensor other, int[] dims_self, int[] dims_other) -> Tensor
  doc: Contracts dims_self of self with dims_other of other.
  variants: [function, out]
  dtypes: [numeric, complex]
  tags: [fresh, contraction]
- func: bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None) -> Tensor
  doc: >
    The bilinear form input1 * weight[o] * input2 + bias[o] for each output o, over the inputs' last
    dimensions.
  dtypes: numeric
  tags: [fresh, contraction]
- func: _trilinear(Tensor i1, Tensor i2, Tensor i3, int[] expand1, int[] expand2, int[] expand3, int[] sumdim, int unroll_dim=1) -> Tensor
  doc: The product of three tensors, each unsqueezed at its expand dimensions, summed over sumdim.
  variants: [function, out]
  dtypes: numeric
  native: trilinear
  tags: [fresh, contraction]
- func: einsum(str equation, Tensor[] tensors, *, int[]? path=None) -> Tensor
  doc: Einstein summation. Operands are contracted from the left, or in the pairs that path lists.
  dtypes: [all, complex]
  tags: [contraction]

# Norms
- func: linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  doc: The vector norm of order ord, which may be 0, negative or infinite.
  variants: [function, out]
  dtypes: [floating, complex]
  flags: [real_result]
  dispatch: {All: linalg_vector_norm_kernel}
- func: norm.ScalarOpt_dtype(Tensor self, Scalar? p, *, ScalarType dtype) -> Tensor
  doc: The vector norm of order p.
  variants: [function, method, out]
  dtypes: [floating, complex]
  tags: [fresh]
- func: norm.Scalar(Tensor self, Scalar p=2) -> Tensor
  like: norm.ScalarOpt_dtype
- func: norm.ScalarOpt_dim_dtype(Tensor self, Scalar? p, int[1] dim, bool keepdim, *, ScalarType dtype) -> Tensor
  like: norm.ScalarOpt_dtype
  out_name: dtype_out
- func: norm.ScalarOpt_dim(Tensor self, Scalar? p, int[1] dim, bool keepdim=False) -> Tensor
  like: norm.ScalarOpt_dtype
  out_name: out
- func: linalg_norm(Tensor self, Scalar? ord=None, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  doc: A vector norm, or over two dimensions `linalg_matrix_norm`.
  variants: [function, out]
  dtypes: [floating, complex]
  flags: [real_result]
  tags: [fresh, synchronizes]
- func: linalg_norm.ord_str(Tensor self, str ord, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  like: linalg_norm

- func: linalg_matrix_norm(Tensor self, Scalar ord, int[] dim=[-2,-1], bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  doc: >
    A norm of the matrices in two dimensions. ord is 1, 2, inf, the negative of one, "fro" or "nuc".
  variants: [function, out]
  dtypes: [floating, complex]
  flags: [real_result]
  tags: [fresh, synchronizes]

- func: linalg_matrix_norm.str_ord(Tensor self, str ord='fro', int[] dim=[-2,-1], bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  like: linalg_matrix_norm

- func: nuclear_norm(Tensor self, bool keepdim=False) -> Tensor
  doc: The sum of the singular values.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: nuclear_norm.dim(Tensor self, int[2] dim, bool keepdim=False) -> Tensor
  like: nuclear_norm

- func: frobenius_norm.dim(Tensor self, int[1] dim, bool keepdim=False) -> Tensor
  doc: The 2-norm over at most two dimensions.
  variants: [function, out]
  out_name: out
  dtypes: [floating, complex]
  tags: [fresh]

- func: linalg__powsum(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  doc: The sum of |self|^ord.
  dtypes: [floating, complex]
  tags: [fresh]
- func: renorm(Tensor self, Scalar p, int dim, Scalar maxnorm) -> Tensor
  doc: Scales each slice along dim whose p-norm exceeds maxnorm down to that norm.
  variants: [function, method, inplace, out]
  dtypes: [floating, complex]
  tags: [fresh]

# Distances
- func: dist(Tensor self, Tensor other, Scalar p=2) -> Tensor
  doc: The p-norm of self - other.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh]
- func: cosine_similarity(Tensor x1, Tensor x2, int dim=1, float eps=1e-08) -> Tensor
  doc: The cosine of the angle between vectors along dim.
  tags: [fresh]
- func: pairwise_distance(Tensor x1, Tensor x2, float p=2, float eps=1e-06, bool keepdim=False) -> Tensor
  doc: The p-norm of x1 - x2 + eps along the last dimension.
  dtypes: [all, complex]
  tags: [fresh]
- func: cdist(Tensor x1, Tensor x2, float p=2, int? compute_mode=None) -> Tensor
  doc: >
    The p-norm distance between each row of x1 and each row of x2. It never uses a matrix product,
    whatever compute_mode says.
  dtypes: floating
  dispatch: {All: cdist_kernel}
- func: _cdist_forward(Tensor x1, Tensor x2, float p, int? compute_mode) -> Tensor
  doc: Another name for `cdist`.
  variants: [function, out]
  native: cdist
  dtypes: floating
  dispatch: {All: cdist_kernel}
- func: pdist(Tensor self, float p=2) -> Tensor
  doc: The p-norm distance between each pair of rows, as the flattened upper triangle of cdist.
  dtypes: floating
  tags: [fresh]
- func: _pdist_forward(Tensor self, float p=2) -> Tensor
  alias_of: pdist
  dtypes: floating
  variants: [function, out]

# Factorisations and solvers take batches, and return column-major matrices. An `info` of k > 0
# says that step k failed, and the forms without one throw instead.

- func: linalg_lu_factor_ex(Tensor A, *, bool pivot=True, bool check_errors=False) -> (Tensor LU, Tensor pivots, Tensor info)
  doc: The LU factors in one matrix, LAPACK's pivots, which count from 1, and info.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_lu_factor(Tensor A, *, bool pivot=True) -> (Tensor LU, Tensor pivots)
  doc: The LU factors in one matrix, and LAPACK's pivots, which count from 1.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: _lu_with_info(Tensor self, bool pivot=True, bool check_errors=True) -> (Tensor LU, Tensor pivots, Tensor info)
  doc: >
    `linalg_lu_factor_ex`, which never throws for a singular matrix.
  dtypes: [float32, float64, complex]
  native: lu_with_info
  tags: [fresh, synchronizes]

- func: linalg_lu(Tensor A, *, bool pivot=True) -> (Tensor P, Tensor L, Tensor U)
  doc: P, L and U, whose product is A.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: lu_unpack(Tensor LU_data, Tensor LU_pivots, bool unpack_data=True, bool unpack_pivots=True) -> (Tensor P, Tensor L, Tensor U)
  doc: P, L and U from the results of `linalg_lu_factor`.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh]

- func: linalg_lu_solve(Tensor LU, Tensor pivots, Tensor B, *, bool left=True, bool adjoint=False) -> Tensor
  doc: Solves AX = B, or XA = B, with the results of `linalg_lu_factor` for A.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: lu_solve(Tensor self, Tensor LU_data, Tensor LU_pivots) -> Tensor
  doc: Solves AX = self with the results of `linalg_lu_factor` for A.
  variants: [function, method, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_solve(Tensor A, Tensor B, *, bool left=True) -> Tensor
  doc: Solves AX = B, or XA = B. B may hold vectors.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_solve_ex(Tensor A, Tensor B, *, bool left=True, bool check_errors=False) -> (Tensor result, Tensor info)
  doc: The solution of AX = B, or of XA = B, and info.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: _linalg_solve_ex(Tensor A, Tensor B, *, bool left=True, bool check_errors=False) -> (Tensor result, Tensor LU, Tensor pivots, Tensor info)
  doc: >
    `linalg_solve_ex`, with the results of `linalg_lu_factor` too.
  variants: [function, out]
  out_name: result
  dtypes: [float32, float64, complex]
  native: solve_with_factors
  tags: [fresh, synchronizes]

- func: linalg_inv(Tensor A) -> Tensor
  doc: The inverse.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: inverse(Tensor self) -> Tensor
  alias_of: linalg_inv
  variants: [function, method, out]

- func: linalg_inv_ex(Tensor A, *, bool check_errors=False) -> (Tensor inverse, Tensor info)
  doc: The inverse, and info.
  variants: [function, out]
  out_name: inverse
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_det(Tensor A) -> Tensor
  doc: The determinant.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: det(Tensor self) -> Tensor
  alias_of: linalg_det
  variants: [function, method]

- func: _linalg_det(Tensor A) -> (Tensor result, Tensor LU, Tensor pivots)
  doc: The determinant, and the results of `linalg_lu_factor`.
  variants: [function, out]
  out_name: result
  dtypes: [float32, float64, complex]
  native: det_with_factors
  tags: [fresh, synchronizes]

- func: linalg_slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet)
  doc: The determinant's sign, and the logarithm of its size.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: slogdet(Tensor self) -> (Tensor sign, Tensor logabsdet)
  alias_of: linalg_slogdet
  variants: [function, method, out]

- func: _linalg_slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet, Tensor LU, Tensor pivots)
  doc: >
    `linalg_slogdet`, with the results of `linalg_lu_factor` too.
  variants: [function, out]
  out_name: sign
  dtypes: [float32, float64, complex]
  native: slogdet_with_factors
  tags: [fresh, synchronizes]

- func: logdet(Tensor self) -> Tensor
  doc: The logarithm of the determinant.
  variants: [function, method]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: _linalg_check_errors(Tensor info, str api_name, *, bool is_matrix) -> ()
  doc: Throws unless every info is 0.
  dtypes: [int32]
  native: linalg_check_errors
  tags: [synchronizes, side_effects]

- func: linalg_solve_triangular(Tensor self, Tensor B, *, bool upper, bool left=True, bool unitriangular=False) -> Tensor
  doc: Solves AX = B, or XA = B, where A is a triangle of self.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: triangular_solve(Tensor self, Tensor A, bool upper=True, bool transpose=False, bool unitriangular=False) -> (Tensor solution, Tensor cloned_coefficient)
  doc: The solution of AX = self for a triangle of A, and a copy of A.
  variants: [function, method, out]
  out_name: X
  out_args: [X, M]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_cholesky(Tensor self, *, bool upper=False) -> Tensor
  doc: The triangular factor of a positive-definite matrix, which is L times L's adjoint.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: cholesky(Tensor self, bool upper=False) -> Tensor
  alias_of: linalg_cholesky
  variants: [function, method, out]

- func: linalg_cholesky_ex(Tensor self, *, bool upper=False, bool check_errors=False) -> (Tensor L, Tensor info)
  doc: The triangular factor of a positive-definite matrix, and info.
  variants: [function, out]
  out_name: L
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: cholesky_solve(Tensor self, Tensor input2, bool upper=False) -> Tensor
  doc: Solves AX = self, where input2 is the Cholesky factor of A.
  variants: [function, method, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: cholesky_inverse(Tensor self, bool upper=False) -> Tensor
  doc: The inverse of the matrix whose Cholesky factor is self.
  variants: [function, method, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_ldl_factor(Tensor self, *, bool hermitian=False) -> (Tensor LD, Tensor pivots)
  doc: LAPACK's LDL factors and pivots, from the lower triangle of a symmetric or Hermitian matrix.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_ldl_factor_ex(Tensor self, *, bool hermitian=False, bool check_errors=False) -> (Tensor LD, Tensor pivots, Tensor info)
  doc: The results of `linalg_ldl_factor`, and info.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_ldl_solve(Tensor LD, Tensor pivots, Tensor B, *, bool hermitian=False) -> Tensor
  doc: Solves AX = B with the results of `linalg_ldl_factor` for A.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_qr(Tensor A, str mode='reduced') -> (Tensor Q, Tensor R)
  doc: >
    An orthonormal Q and an upper-triangular R, whose product is A. mode is "reduced", "complete" or
    "r".
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: qr(Tensor self, bool some=True) -> (Tensor Q, Tensor R)
  doc: >
    `linalg_qr`, which is complete unless some is true.
  variants: [function, method, out]
  out_name: Q
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: geqrf(Tensor self) -> (Tensor a, Tensor tau)
  doc: LAPACK's QR factors. R lies above Householder's reflectors, whose factors are tau.
  variants: [function, method, out]
  out_name: a
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_householder_product(Tensor input, Tensor tau) -> Tensor
  doc: The first columns of Q, from the results of `geqrf`.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: orgqr(Tensor self, Tensor input2) -> Tensor
  alias_of: linalg_householder_product
  variants: [function, method, out]

- func: ormqr(Tensor self, Tensor input2, Tensor input3, bool left=True, bool transpose=False) -> Tensor
  doc: Multiplies input3 by the Q of the results of `geqrf`, or by its adjoint.
  variants: [function, method, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_lstsq(Tensor self, Tensor b, float? rcond=None, *, str? driver=None) -> (Tensor solution, Tensor residuals, Tensor rank, Tensor singular_values)
  doc: >
    The least X that minimises |self X - b|. The driver "gels" needs a full rank, and is the default
    on a GPU. "gelsy" also gives the rank, and "gelsd" and "gelss" the singular values too.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, data_dependent]

# Eigenvalues and singular values. An element that is not finite is an error.

- func: linalg_eigh(Tensor self, str UPLO="L") -> (Tensor eigenvalues, Tensor eigenvectors)
  doc: >
    The rising eigenvalues and the eigenvectors of a Hermitian matrix, from its triangle "L" or "U".
  variants: [function, out]
  out_name: eigvals
  out_args: [eigvals, eigvecs]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_eigvalsh(Tensor self, str UPLO="L") -> Tensor
  doc: The rising eigenvalues of a Hermitian matrix, from its triangle "L" or "U".
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: _linalg_eigh(Tensor A, str UPLO="L", bool compute_v=True) -> (Tensor eigenvalues, Tensor eigenvectors)
  doc: >
    `linalg_eigh`, whose vectors are empty unless compute_v is true.
  variants: [function, out]
  out_name: eigenvalues
  dtypes: [float32, float64, complex]
  native: decompose_hermitian
  tags: [fresh, synchronizes]

- func: linalg_eig(Tensor self) -> (Tensor eigenvalues, Tensor eigenvectors)
  doc: The complex eigenvalues, in no order, and the right eigenvectors.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_eigvals(Tensor self) -> Tensor
  doc: The complex eigenvalues, in no order.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: _linalg_eigvals(Tensor self) -> Tensor
  alias_of: linalg_eigvals
  variants: [function]

- func: linalg_svd(Tensor A, bool full_matrices=True, *, str? driver=None) -> (Tensor U, Tensor S, Tensor Vh)
  doc: U, the falling singular values S, and Vh, where A is U diag(S) Vh.
  variants: [function, out]
  out_name: U
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_svdvals(Tensor A, *, str? driver=None) -> Tensor
  doc: The singular values, in falling order.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: _linalg_svd(Tensor A, bool full_matrices=False, bool compute_uv=True, *, str? driver=None) -> (Tensor U, Tensor S, Tensor Vh)
  doc: >
    `linalg_svd`, whose U and Vh are empty unless compute_uv is true.
  variants: [function, out]
  out_name: U
  dtypes: [float32, float64, complex]
  native: decompose_singular
  tags: [fresh, synchronizes]

- func: svd(Tensor self, bool some=True, bool compute_uv=True) -> (Tensor U, Tensor S, Tensor V)
  doc: >
    `linalg_svd`, but with the adjoint of Vh. Without compute_uv, U and V are zeros.
  variants: [function, method, out]
  out_name: U
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_matrix_rank.atol_rtol_tensor(Tensor input, *, Tensor? atol=None, Tensor? rtol=None, bool hermitian=False) -> Tensor
  doc: The number of singular values above both atol and rtol times the largest.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_matrix_rank.atol_rtol_float(Tensor self, *, float? atol=None, float? rtol=None, bool hermitian=False) -> Tensor
  like: linalg_matrix_rank.atol_rtol_tensor
  no_default: [atol, rtol]

- func: linalg_matrix_rank(Tensor self, float tol, bool hermitian=False) -> Tensor
  like: linalg_matrix_rank.atol_rtol_tensor

- func: linalg_matrix_rank.tol_tensor(Tensor input, Tensor tol, bool hermitian=False) -> Tensor
  like: linalg_matrix_rank.atol_rtol_tensor
  out_name: out_tol_tensor

- func: linalg_pinv.atol_rtol_tensor(Tensor self, *, Tensor? atol=None, Tensor? rtol=None, bool hermitian=False) -> Tensor
  doc: The pseudo-inverse, from the singular values above both atol and rtol times the largest.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_pinv.atol_rtol_float(Tensor self, *, float? atol=None, float? rtol=None, bool hermitian=False) -> Tensor
  like: linalg_pinv.atol_rtol_tensor
  no_default: [atol, rtol]

- func: linalg_pinv(Tensor self, float rcond, bool hermitian=False) -> Tensor
  like: linalg_pinv.atol_rtol_tensor

- func: linalg_pinv.rcond_tensor(Tensor self, Tensor rcond, bool hermitian=False) -> Tensor
  like: linalg_pinv.atol_rtol_tensor
  out_name: out_rcond_tensor

- func: pinverse(Tensor self, float rcond=1e-15) -> Tensor
  doc: The pseudo-inverse, from the singular values above rcond times the largest.
  variants: [function, method]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_cond(Tensor self, Scalar? p=None) -> Tensor
  doc: The condition number in the matrix norm p, which by default is 2.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_cond.p_str(Tensor self, str p) -> Tensor
  like: linalg_cond

# Functions of matrices

- func: linalg_matrix_power(Tensor self, int n) -> Tensor
  doc: The product of n copies of self, or for a negative n of its inverse.
  variants: [function, out]
  dtypes: [numeric, complex]
  tags: [fresh, synchronizes]

- func: matrix_power(Tensor self, int n) -> Tensor
  alias_of: linalg_matrix_power
  variants: [function, method, out]

- func: linalg_matrix_exp(Tensor self) -> Tensor
  doc: The matrix exponential.
  dtypes: [floating, complex]
  tags: [fresh, synchronizes]

- func: matrix_exp(Tensor self) -> Tensor
  alias_of: linalg_matrix_exp
  variants: [function, method]

- func: linalg_tensorinv(Tensor self, int ind=2) -> Tensor
  doc: The inverse of self as a matrix whose rows are its first ind dimensions.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

- func: linalg_tensorsolve(Tensor self, Tensor other, int[]? dims=None) -> Tensor
  doc: The X for which tensordot(self, X) is other, after dims of self have moved to its end.
  variants: [function, out]
  dtypes: [float32, float64, complex]
  tags: [fresh, synchronizes]

# ==================================================================================================
# fft
# An input is cut, or padded with zeros, to n or s points. norm is "backward", "forward" or "ortho".
# On a GPU, the transforms need cuFFT.
# ==================================================================================================

# Transforms

- func: _fft_c2c(Tensor self, SymInt[] dim, int normalization, bool forward) -> Tensor
  doc: >
    The Fourier transform of complex numbers, or its inverse. A normalization of 1 divides by the
    root of the number of points, and one of 2 by that number.
  variants: [function, out]
  dtypes: complex
  native: fft_c2c
  dispatch: {All: fft_c2c_kernel}

- func: _fft_r2c(Tensor self, int[] dim, int normalization, bool onesided) -> Tensor
  doc: >
    The Fourier transform of real numbers. With onesided, it keeps n / 2 + 1 frequencies along the
    last dim. A normalization of 1 divides by the root of the number of points, and one of 2 by that
    number.
  variants: [function, out]
  dtypes: [float32, float64]
  native: fft_r2c
  dispatch: {All: fft_r2c_kernel}

- func: _fft_c2r(Tensor self, int[] dim, int normalization, SymInt last_dim_size) -> Tensor
  doc: >
    The real numbers whose one-sided Fourier transform is self. A normalization of 1 divides by the
    root of the number of points, and one of 2 by that number.
  variants: [function, out]
  dtypes: complex
  native: fft_c2r
  dispatch: {All: fft_c2r_kernel}

- func: fft_fft(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor
  doc: The discrete Fourier transform, along dim.
  variants: [function, out]
  dtypes: [bool, integer, float32, float64, complex]
  tags: [fresh]

- func: fft_fft2(Tensor self, SymInt[1]? s=None, int[1] dim=[-2,-1], str? norm=None) -> Tensor
  doc: >
    `fft_fftn`, by default over the last two dimensions.
  variants: [function, out]
  dtypes: [bool, integer, float32, float64, complex]
  tags: [fresh]

- func: fft_fftn(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  doc: >
    `fft_fft` over several dimensions, by default all.
  variants: [function, out]
  dtypes: [bool, integer, float32, float64, complex]
  tags: [fresh]

- func: fft_ifft(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor
  doc: The inverse Fourier transform, along dim.
  variants: [function, out]
  dtypes: [bool, integer, float32, float64, complex]
  tags: [fresh]

- func: fft_ifft2(Tensor self, SymInt[1]? s=None, int[1] dim=[-2,-1], str? norm=None) -> Tensor
  doc: >
    `fft_ifftn`, by default over the last two dimensions.
  variants: [function, out]
  dtypes: [bool, integer, float32, float64, complex]
  tags: [fresh]

- func: fft_ifftn(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  doc: >
    `fft_ifft` over several dimensions, by default all.
  variants: [function, out]
  dtypes: [bool, integer, float32, float64, complex]
  tags: [fresh]

- func: fft_rfft(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor
  doc: The first n / 2 + 1 frequencies of the Fourier transform of real numbers, along dim.
  variants: [function, out]
  dtypes: [bool, integer, float32, float64]
  tags: [fresh]

- func: fft_rfft2(Tensor self, SymInt[1]? s=None, int[1] dim=[-2,-1], str? norm=None) -> Tensor
  doc: >
    `fft_rfftn`, by default over the last two dimensions.
  variants: [function, out]
  dtypes: [bool, integer, float32, float64]
  tags: [fresh]

- func: fft_rfftn(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  doc: >
    `fft_rfft` over several dimensions, by default all. Only the last of them is halved.
  variants: [function, out]
  dtypes: [bool, integer, float32, float64]
  tags: [fresh]

- func: fft_irfft(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor
  doc: The real numbers whose `fft_rfft` is self, along dim.
  variants: [function, out]
  dtypes: [bool, integer, float32, float64, complex]
  tags: [fresh]

- func: fft_irfft2(Tensor self, SymInt[1]? s=None, int[1] dim=[-2,-1], str? norm=None) -> Tensor
  doc: >
    `fft_irfftn`, by default over the last two dimensions.
  variants: [function, out]
  dtypes: [bool, integer, float32, float64, complex]
  tags: [fresh]

- func: fft_irfftn(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  doc: >
    `fft_irfft` over several dimensions, by default all. Only the last of them is halved.
  variants: [function, out]
  dtypes: [bool, integer, float32, float64, complex]
  tags: [fresh]

- func: fft_hfft(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor
  doc: The real Fourier transform of a Hermitian signal, of which self is the first half, along dim.
  variants: [function, out]
  dtypes: [bool, integer, float32, float64, complex]
  tags: [fresh]

- func: fft_hfft2(Tensor self, SymInt[1]? s=None, int[1] dim=[-2,-1], str? norm=None) -> Tensor
  doc: >
    `fft_hfftn`, by default over the last two dimensions.
  variants: [function, out]
  dtypes: [bool, integer, float32, float64, complex]
  tags: [fresh]

- func: fft_hfftn(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  doc: >
    `fft_hfft` over several dimensions, by default all. Only the last of them is halved.
  variants: [function, out]
  dtypes: [bool, integer, float32, float64, complex]
  tags: [fresh]

- func: fft_ihfft(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor
  doc: The first half of the Hermitian signal whose Fourier transform is self, along dim.
  variants: [function, out]
  dtypes: [bool, integer, float32, float64]
  tags: [fresh]

- func: fft_ihfft2(Tensor self, SymInt[1]? s=None, int[1] dim=[-2,-1], str? norm=None) -> Tensor
  doc: >
    `fft_ihfftn`, by default over the last two dimensions.
  variants: [function, out]
  dtypes: [bool, integer, float32, float64]
  tags: [fresh]

- func: fft_ihfftn(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  doc: >
    `fft_ihfft` over several dimensions, by default all. Only the last of them is halved.
  variants: [function, out]
  dtypes: [bool, integer, float32, float64]
  tags: [fresh]

- func: fft_fftfreq(int n, float d=1.0, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: The frequencies of `fft_fft` for n samples that are d apart.
  variants: [function, out]
  tags: [fresh]

- func: fft_rfftfreq(int n, float d=1.0, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: The frequencies of `fft_rfft` for n samples that are d apart.
  variants: [function, out]
  tags: [fresh]

- func: stft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None, bool normalized=False, bool? onesided=None, bool? return_complex=None, bool? align_to_window=None) -> Tensor
  doc: >
    The Fourier transforms of windowed frames that start hop_length apart, as [frequencies, frames].
  variants: [function, method]
  no_default: [hop_length, win_length, window, normalized]
  dtypes: [float32, float64, complex]
  tags: [fresh]

- func: stft.center(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None, bool center=True, str pad_mode="reflect", bool normalized=False, bool? onesided=None, bool? return_complex=None, bool? align_to_window=None) -> Tensor
  like: stft

- func: istft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None, bool center=True, bool normalized=False, bool? onesided=None, int? length=None, bool return_complex=False) -> Tensor
  doc: The signal whose `stft` is self.
  variants: [function, method]
  dtypes: complex
  tags: [fresh]

# Windows. By default they are periodic, which leaves out the last point of a symmetric window.

- func: hann_window(int window_length, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: Hann's window, which is a raised cosine.
  tags: [fresh]

- func: hann_window.periodic(int window_length, bool periodic, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: hann_window

- func: hamming_window(int window_length, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: Hamming's window, which is alpha minus beta times a cosine.
  tags: [fresh]

- func: hamming_window.periodic(int window_length, bool periodic, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: hamming_window

- func: hamming_window.periodic_alpha(int window_length, bool periodic, float alpha, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: hamming_window

- func: hamming_window.periodic_alpha_beta(int window_length, bool periodic, float alpha, float beta, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: hamming_window

- func: blackman_window(int window_length, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: Blackman's window.
  tags: [fresh]

- func: blackman_window.periodic(int window_length, bool periodic, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: blackman_window

- func: bartlett_window(int window_length, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: Bartlett's window, which is a triangle.
  tags: [fresh]

- func: bartlett_window.periodic(int window_length, bool periodic, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: bartlett_window

- func: kaiser_window(int window_length, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  doc: Kaiser's window, whose beta is 12 by default.
  tags: [fresh]

- func: kaiser_window.periodic(int window_length, bool periodic, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: kaiser_window

- func: kaiser_window.beta(int window_length, bool periodic, float beta, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  like: kaiser_window

# ==================================================================================================
# convolution
# The result is channels-last if the input or the weight is.
# ==================================================================================================

# Convolutions on any device
- func: convolution(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, SymInt[] output_padding, SymInt groups) -> Tensor
  doc: >
    A convolution of [N, C, ...] in 1 to 3 dimensions. weight is [K, C / groups, ...], or [C, K /
    groups, ...] if transposed is true. Uses cuDNN or oneDNN where it can.
  variants: [function, out]
  dispatch: {All: convolution_kernel}
  dtypes: [floating, int64, complex]
  tags: [contraction]
- func: convolution_backward(Tensor grad_output, Tensor input, Tensor weight, SymInt[]? bias_sizes, SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, SymInt[] output_padding, SymInt groups, bool[3] output_mask) -> (Tensor, Tensor, Tensor)
  doc: >
    The gradients of convolution for the input, the weight and the bias. Those that output_mask
    leaves out are undefined.
  variants: [function, out]
  out_args: [out0, out1, out2]
  dispatch: {All: convolution_backward_kernel}
  dtypes: floating
  tags: [contraction]
- func: conv1d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[1] stride=1, SymInt[1] padding=0, SymInt[1] dilation=1, SymInt groups=1) -> Tensor
  doc: A 1-d convolution of an input with or without a batch dimension.
  dtypes: [floating, int64, complex]
  tags: [fresh, contraction]
- func: conv1d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[1] stride=1, str padding="valid", SymInt[1] dilation=1, SymInt groups=1) -> Tensor
  doc: Works like conv1d, but padding is "valid" or "same". The second needs a stride of 1.
  no_default: [bias, padding, stride]
  dtypes: [floating, int64, complex]
  tags: [fresh, contraction]
- func: conv2d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=1, SymInt[2] padding=0, SymInt[2] dilation=1, SymInt groups=1) -> Tensor
  doc: A 2-d convolution of an input with or without a batch dimension.
  dtypes: [floating, int64, complex]
  tags: [fresh, contraction]
- func: conv2d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=1, str padding="valid", SymInt[2] dilation=1, SymInt groups=1) -> Tensor
  doc: Works like conv2d, but padding is "valid" or "same". The second needs a stride of 1.
  no_default: [bias, padding, stride]
  dtypes: [floating, int64, complex]
  tags: [fresh, contraction]
- func: conv3d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[3] stride=1, SymInt[3] padding=0, SymInt[3] dilation=1, SymInt groups=1) -> Tensor
  doc: A 3-d convolution of an input with or without a batch dimension.
  dtypes: [floating, int64, complex]
  tags: [fresh, contraction]
- func: conv3d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[3] stride=1, str padding="valid", SymInt[3] dilation=1, SymInt groups=1) -> Tensor
  doc: Works like conv3d, but padding is "valid" or "same". The second needs a stride of 1.
  no_default: [bias, padding, stride]
  dtypes: [floating, int64, complex]
  tags: [fresh, contraction]
- func: conv_transpose1d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[1] stride=1, SymInt[1] padding=0, SymInt[1] output_padding=0, SymInt groups=1, SymInt[1] dilation=1) -> Tensor
  doc: A transposed 1-d convolution of an input with or without a batch dimension.
  dtypes: [floating, int64, complex]
  tags: [fresh, contraction]
- func: conv_transpose2d.input(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=1, SymInt[2] padding=0, SymInt[2] output_padding=0, SymInt groups=1, SymInt[2] dilation=1) -> Tensor
  doc: A transposed 2-d convolution of an input with or without a batch dimension.
  dtypes: [floating, int64, complex]
  tags: [fresh, contraction]
- func: conv_transpose3d.input(Tensor input, Tensor weight, Tensor? bias=None, SymInt[3] stride=1, SymInt[3] padding=0, SymInt[3] output_padding=0, SymInt groups=1, SymInt[3] dilation=1) -> Tensor
  doc: A transposed 3-d convolution of an input with or without a batch dimension.
  dtypes: [floating, int64, complex]
  tags: [fresh, contraction]

# The cuDNN forms, which need CUDA tensors and a build with cuDNN
- func: cudnn_convolution(Tensor self, Tensor weight, SymInt[] padding, SymInt[] stride, SymInt[] dilation, SymInt groups, bool benchmark, bool deterministic, bool allow_tf32) -> Tensor
  doc: >
    A convolution without a bias. Its three flags take the place of the global cuDNN settings. Needs
    CUDA tensors and a build with cuDNN.
  variants: [function, out]
  dtypes: floating
  dispatch: {cuDNN: cudnn_convolution_kernel}
  tags: [contraction]
- func: cudnn_convolution_transpose(Tensor self, Tensor weight, SymInt[] padding, SymInt[] output_padding, SymInt[] stride, SymInt[] dilation, SymInt groups, bool benchmark, bool deterministic, bool allow_tf32) -> Tensor
  doc: >
    A transposed convolution without a bias. Its three flags take the place of the global cuDNN
    settings. Needs CUDA tensors and a build with cuDNN.
  variants: [function, out]
  dtypes: floating
  dispatch: {cuDNN: cudnn_convolution_transpose_kernel}
  tags: [contraction]
- func: cudnn_convolution_relu(Tensor self, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, SymInt[] dilation, SymInt groups) -> Tensor
  doc: >
    relu(convolution + bias), fused where cuDNN has an engine for that. Needs CUDA tensors and a
    build with cuDNN.
  variants: [function, out]
  dtypes: floating
  dispatch: {cuDNN: cudnn_convolution_relu_kernel}
  tags: [contraction]
- func: cudnn_convolution_add_relu(Tensor self, Tensor weight, Tensor z, Scalar? alpha, Tensor? bias, SymInt[] stride, SymInt[] padding, SymInt[] dilation, SymInt groups) -> Tensor
  doc: >
    relu(convolution + alpha * z + bias), fused where cuDNN has an engine for that. Needs CUDA
    tensors and a build with cuDNN.
  variants: [function, out]
  dtypes: floating
  dispatch: {cuDNN: cudnn_convolution_add_relu_kernel}
  tags: [contraction]

# ==================================================================================================
# image
# ==================================================================================================

# Pooling of [N, C, ...] or [C, ...]. Indices count within one channel.
- func: max_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=0, int[1] dilation=1, bool ceil_mode=False) -> Tensor
  doc: The maximum of each window, which is NaN if any element is NaN.
  dispatch: {All: max_pool1d_kernel}
  dtypes: numeric
  tags: [selects]
- func: max_pool1d_with_indices(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=0, int[1] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)
  doc: The maximum of each window, and its index among the pixels of its channel.
  dispatch: {All: max_pool1d_with_indices_kernel}
  dtypes: numeric
  tags: [selects]
- func: avg_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=0, bool ceil_mode=False, bool count_include_pad=True) -> Tensor
  doc: >
    The mean of each window. If count_include_pad is true, the divisor counts the padding, but never
    the part of a window that ceil_mode lets reach beyond it.
  variants: [function, out]
  dispatch: {All: avg_pool1d_kernel}
  dtypes: [int64, floating]
  tags: [bounded]
- func: adaptive_avg_pool1d(Tensor self, int[1] output_size) -> Tensor
  doc: Average pooling whose windows are chosen to give this output size.
  variants: [function, out]
  dispatch: {All: adaptive_avg_pool1d_kernel}
  dtypes: floating
  tags: [bounded]
- func: adaptive_max_pool1d(Tensor self, int[1] output_size) -> (Tensor, Tensor)
  doc: Max pooling whose windows are chosen to give this output size. It also returns the indices.
  dispatch: {All: adaptive_max_pool1d_kernel}
  dtypes: floating
  tags: [selects]
- func: max_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1, bool ceil_mode=False) -> Tensor
  doc: The maximum of each window, which is NaN if any element is NaN.
  dispatch: {All: max_pool2d_kernel}
  dtypes: numeric
  tags: [selects]
- func: max_pool2d_with_indices(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)
  doc: The maximum of each window, and its index among the pixels of its channel.
  variants: [function, out]
  out_args: [out, indices]
  dispatch: {All: max_pool2d_with_indices_kernel}
  dtypes: numeric
  tags: [selects]
- func: max_pool2d_with_indices_backward(Tensor grad_output, Tensor self, int[2] kernel_size, int[2] stride, int[2] padding, int[2] dilation, bool ceil_mode, Tensor indices) -> Tensor
  doc: The gradient of max_pool2d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  dispatch: {All: max_pool2d_with_indices_backward_kernel}
- func: avg_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
  doc: >
    The mean of each window. If count_include_pad is true, the divisor counts the padding, but never
    the part of a window that ceil_mode lets reach beyond it.
  variants: [function, out]
  dispatch: {All: avg_pool2d_kernel}
  dtypes: [int64, floating]
  tags: [bounded]
- func: avg_pool2d_backward(Tensor grad_output, Tensor self, int[2] kernel_size, int[2] stride, int[2] padding, bool ceil_mode, bool count_include_pad, int? divisor_override) -> Tensor
  doc: The gradient of avg_pool2d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  dispatch: {All: avg_pool2d_backward_kernel}
- func: adaptive_avg_pool2d(Tensor self, SymInt[2] output_size) -> Tensor
  doc: Average pooling whose windows are chosen to give this output size.
  variants: [function, out]
  dispatch: {All: adaptive_avg_pool2d_kernel}
  dtypes: floating
  tags: [bounded]
- func: _adaptive_avg_pool2d(Tensor self, SymInt[2] output_size) -> Tensor
  alias_of: adaptive_avg_pool2d
- func: _adaptive_avg_pool2d_backward(Tensor grad_output, Tensor self) -> Tensor
  doc: The gradient of adaptive_avg_pool2d.
  variants: [function, out]
  dtypes: floating
  native: adaptive_avg_pool2d_backward
  dispatch: {All: adaptive_avg_pool2d_backward_kernel}
- func: adaptive_max_pool2d(Tensor self, int[2] output_size) -> (Tensor, Tensor)
  doc: Max pooling whose windows are chosen to give this output size. It also returns the indices.
  variants: [function, out]
  out_args: [out, indices]
  dispatch: {All: adaptive_max_pool2d_kernel}
  dtypes: floating
  tags: [selects]
- func: adaptive_max_pool2d_backward(Tensor grad_output, Tensor self, Tensor indices) -> Tensor
  doc: The gradient of adaptive_max_pool2d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  dispatch: {All: adaptive_max_pool2d_backward_kernel}
- func: max_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] dilation=1, bool ceil_mode=False) -> Tensor
  doc: The maximum of each window, which is NaN if any element is NaN.
  dispatch: {All: max_pool3d_kernel}
  dtypes: numeric
  tags: [selects]
- func: max_pool3d_with_indices(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)
  doc: The maximum of each window, and its index among the pixels of its channel.
  variants: [function, out]
  out_args: [out, indices]
  dispatch: {All: max_pool3d_with_indices_kernel}
  dtypes: numeric
  tags: [selects]
- func: max_pool3d_with_indices_backward(Tensor grad_output, Tensor self, int[3] kernel_size, int[3] stride, int[3] padding, int[3] dilation, bool ceil_mode, Tensor indices) -> Tensor
  doc: The gradient of max_pool3d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  dispatch: {All: max_pool3d_with_indices_backward_kernel}
- func: avg_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
  doc: >
    The mean of each window. If count_include_pad is true, the divisor counts the padding, but never
    the part of a window that ceil_mode lets reach beyond it.
  variants: [function, out]
  dispatch: {All: avg_pool3d_kernel}
  dtypes: [int64, floating]
  tags: [bounded]
- func: avg_pool3d_backward(Tensor grad_output, Tensor self, int[3] kernel_size, int[3] stride, int[3] padding, bool ceil_mode, bool count_include_pad, int? divisor_override) -> Tensor
  doc: The gradient of avg_pool3d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  dispatch: {All: avg_pool3d_backward_kernel}
- func: adaptive_avg_pool3d(Tensor self, SymInt[3] output_size) -> Tensor
  doc: Average pooling whose windows are chosen to give this output size.
  variants: [function, out]
  dispatch: {All: adaptive_avg_pool3d_kernel}
  dtypes: floating
  tags: [bounded]
- func: _adaptive_avg_pool3d(Tensor self, SymInt[3] output_size) -> Tensor
  alias_of: adaptive_avg_pool3d
- func: _adaptive_avg_pool3d_backward(Tensor grad_output, Tensor self) -> Tensor
  doc: The gradient of adaptive_avg_pool3d.
  variants: [function, out]
  dtypes: floating
  native: adaptive_avg_pool3d_backward
  dispatch: {All: adaptive_avg_pool3d_backward_kernel}
- func: adaptive_max_pool3d(Tensor self, int[3] output_size) -> (Tensor, Tensor)
  doc: Max pooling whose windows are chosen to give this output size. It also returns the indices.
  variants: [function, out]
  out_args: [out, indices]
  dispatch: {All: adaptive_max_pool3d_kernel}
  dtypes: floating
  tags: [selects]
- func: adaptive_max_pool3d_backward(Tensor grad_output, Tensor self, Tensor indices) -> Tensor
  doc: The gradient of adaptive_max_pool3d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  dispatch: {All: adaptive_max_pool3d_backward_kernel}
- func: fractional_max_pool2d(Tensor self, int[2] kernel_size, int[2] output_size, Tensor random_samples) -> (Tensor, Tensor)
  doc: >
    Max pooling whose windows start at pseudo-random positions, which random_samples in [0, 1)
    decide. It also returns the indices.
  variants: [function, out]
  out_name: output
  out_args: [output, indices]
  dtypes: floating
  dispatch: {All: fractional_max_pool2d_kernel}
- func: fractional_max_pool2d_backward(Tensor grad_output, Tensor self, int[2] kernel_size, int[2] output_size, Tensor indices) -> Tensor
  doc: The gradient of fractional_max_pool2d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  dispatch: {All: fractional_max_pool2d_backward_kernel}
- func: fractional_max_pool3d(Tensor self, int[3] kernel_size, int[3] output_size, Tensor random_samples) -> (Tensor, Tensor)
  doc: >
    Max pooling whose windows start at pseudo-random positions, which random_samples in [0, 1)
    decide. It also returns the indices.
  variants: [function, out]
  out_name: output
  out_args: [output, indices]
  dtypes: floating
  dispatch: {All: fractional_max_pool3d_kernel}
- func: fractional_max_pool3d_backward(Tensor grad_output, Tensor self, int[3] kernel_size, int[3] output_size, Tensor indices) -> Tensor
  doc: The gradient of fractional_max_pool3d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  dispatch: {All: fractional_max_pool3d_backward_kernel}
- func: max_unpool2d(Tensor self, Tensor indices, SymInt[2] output_size) -> Tensor
  doc: Writes self into an image of zeros, at the indices that a max pooling returned.
  variants: [function, out]
  dispatch: {All: max_unpool2d_kernel}
- func: max_unpool3d(Tensor self, Tensor indices, SymInt[3] output_size, int[3] stride, int[3] padding) -> Tensor
  doc: Writes self into an image of zeros, at the indices that a max pooling returned.
  variants: [function, out]
  dispatch: {All: max_unpool3d_kernel}

# Resizing. A scale that is given takes precedence over the ratio of the sizes.
- func: upsample_nearest1d(Tensor self, SymInt[1] output_size, float? scales=None) -> Tensor
  doc: >
    Nearest-neighbour resizing. Each output pixel copies the input pixel at floor(position / scale).
  variants: [function, out]
  dispatch: {All: upsample_nearest1d_kernel}
  tags: [selects]
- func: upsample_nearest1d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor
  doc: >
    Nearest-neighbour resizing. Each output pixel copies the input pixel at floor(position / scale).
  tags: [fresh, selects]
- func: upsample_nearest1d_backward(Tensor grad_output, SymInt[1] output_size, SymInt[3] input_size, float? scales=None) -> Tensor
  doc: The gradient of upsample_nearest1d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  dispatch: {All: upsample_nearest1d_backward_kernel}
- func: upsample_nearest2d(Tensor self, SymInt[2] output_size, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: >
    Nearest-neighbour resizing. Each output pixel copies the input pixel at floor(position / scale).
  variants: [function, out]
  dispatch: {All: upsample_nearest2d_kernel}
  tags: [selects]
- func: upsample_nearest2d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor
  doc: >
    Nearest-neighbour resizing. Each output pixel copies the input pixel at floor(position / scale).
  variants: [function, out]
  tags: [fresh, selects]
- func: upsample_nearest2d_backward(Tensor grad_output, SymInt[2] output_size, SymInt[4] input_size, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: The gradient of upsample_nearest2d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  dispatch: {All: upsample_nearest2d_backward_kernel}
- func: upsample_nearest3d(Tensor self, SymInt[3] output_size, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: >
    Nearest-neighbour resizing. Each output pixel copies the input pixel at floor(position / scale).
  variants: [function, out]
  dispatch: {All: upsample_nearest3d_kernel}
  tags: [selects]
- func: upsample_nearest3d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor
  doc: >
    Nearest-neighbour resizing. Each output pixel copies the input pixel at floor(position / scale).
  tags: [fresh, selects]
- func: upsample_nearest3d_backward(Tensor grad_output, SymInt[3] output_size, SymInt[5] input_size, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: The gradient of upsample_nearest3d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  dispatch: {All: upsample_nearest3d_backward_kernel}
- func: _upsample_nearest_exact1d(Tensor self, SymInt[1] output_size, float? scales=None) -> Tensor
  doc: Nearest-neighbour resizing. Each output pixel copies the input pixel whose centre is nearest.
  variants: [function, out]
  native: upsample_nearest_exact1d
  dispatch: {All: upsample_nearest_exact1d_kernel}
  tags: [selects]
- func: _upsample_nearest_exact1d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor
  doc: Nearest-neighbour resizing. Each output pixel copies the input pixel whose centre is nearest.
  native: upsample_nearest_exact1d
  tags: [fresh, selects]
- func: _upsample_nearest_exact1d_backward(Tensor grad_output, SymInt[1] output_size, SymInt[3] input_size, float? scales=None) -> Tensor
  doc: The gradient of _upsample_nearest_exact1d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  native: upsample_nearest_exact1d_backward
  dispatch: {All: upsample_nearest_exact1d_backward_kernel}
- func: _upsample_nearest_exact2d(Tensor self, SymInt[2] output_size, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: Nearest-neighbour resizing. Each output pixel copies the input pixel whose centre is nearest.
  variants: [function, out]
  native: upsample_nearest_exact2d
  dispatch: {All: upsample_nearest_exact2d_kernel}
  tags: [selects]
- func: _upsample_nearest_exact2d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor
  doc: Nearest-neighbour resizing. Each output pixel copies the input pixel whose centre is nearest.
  native: upsample_nearest_exact2d
  tags: [fresh, selects]
- func: _upsample_nearest_exact2d_backward(Tensor grad_output, SymInt[2] output_size, SymInt[4] input_size, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: The gradient of _upsample_nearest_exact2d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  native: upsample_nearest_exact2d_backward
  dispatch: {All: upsample_nearest_exact2d_backward_kernel}
- func: _upsample_nearest_exact3d(Tensor self, SymInt[3] output_size, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: Nearest-neighbour resizing. Each output pixel copies the input pixel whose centre is nearest.
  variants: [function, out]
  native: upsample_nearest_exact3d
  dispatch: {All: upsample_nearest_exact3d_kernel}
  tags: [selects]
- func: _upsample_nearest_exact3d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor
  doc: Nearest-neighbour resizing. Each output pixel copies the input pixel whose centre is nearest.
  native: upsample_nearest_exact3d
  tags: [fresh, selects]
- func: _upsample_nearest_exact3d_backward(Tensor grad_output, SymInt[3] output_size, SymInt[5] input_size, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: The gradient of _upsample_nearest_exact3d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  native: upsample_nearest_exact3d_backward
  dispatch: {All: upsample_nearest_exact3d_backward_kernel}
- func: upsample_linear1d(Tensor self, SymInt[1] output_size, bool align_corners, float? scales=None) -> Tensor
  doc: Resizes [N, C, W] by linear interpolation.
  variants: [function, out]
  dtypes: floating
  dispatch: {All: upsample_linear1d_kernel}
  tags: [bounded]
- func: upsample_linear1d.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  doc: Resizes [N, C, W] by linear interpolation.
  tags: [fresh, bounded]
- func: upsample_linear1d_backward(Tensor grad_output, SymInt[1] output_size, SymInt[3] input_size, bool align_corners, float? scales=None) -> Tensor
  doc: The gradient of upsample_linear1d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  dispatch: {All: upsample_linear1d_backward_kernel}
- func: upsample_bilinear2d(Tensor self, SymInt[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: Resizes [N, C, H, W] by bilinear interpolation.
  variants: [function, out]
  dtypes: [floating, uint8]
  dispatch: {All: upsample_bilinear2d_kernel}
  tags: [bounded]
- func: upsample_bilinear2d.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  doc: Resizes [N, C, H, W] by bilinear interpolation.
  variants: [function, out]
  tags: [fresh, bounded]
- func: upsample_bilinear2d_backward(Tensor grad_output, SymInt[2] output_size, SymInt[4] input_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: The gradient of upsample_bilinear2d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  dispatch: {All: upsample_bilinear2d_backward_kernel}
- func: upsample_trilinear3d(Tensor self, SymInt[3] output_size, bool align_corners, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: Resizes [N, C, D, H, W] by trilinear interpolation.
  variants: [function, out]
  dtypes: floating
  dispatch: {All: upsample_trilinear3d_kernel}
  tags: [bounded]
- func: upsample_trilinear3d.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  doc: Resizes [N, C, D, H, W] by trilinear interpolation.
  tags: [fresh, bounded]
- func: upsample_trilinear3d_backward(Tensor grad_output, SymInt[3] output_size, SymInt[5] input_size, bool align_corners, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: The gradient of upsample_trilinear3d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  dispatch: {All: upsample_trilinear3d_backward_kernel}
- func: upsample_bicubic2d(Tensor self, SymInt[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: Resizes [N, C, H, W] by bicubic interpolation.
  variants: [function, out]
  dtypes: [floating, uint8]
  dispatch: {All: upsample_bicubic2d_kernel}
  tags: [bounded]
- func: upsample_bicubic2d.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  doc: Resizes [N, C, H, W] by bicubic interpolation.
  tags: [fresh, bounded]
- func: upsample_bicubic2d_backward(Tensor grad_output, SymInt[2] output_size, SymInt[4] input_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: The gradient of upsample_bicubic2d.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  dispatch: {All: upsample_bicubic2d_backward_kernel}
- func: _upsample_bilinear2d_aa(Tensor self, SymInt[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: Antialiased bilinear resampling.
  variants: [function, out]
  dtypes: [floating, uint8]
  native: upsample_bilinear2d_aa
  dispatch: {All: upsample_bilinear2d_aa_kernel}
  tags: [bounded]
- func: _upsample_bilinear2d_aa.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  doc: Antialiased bilinear resampling.
  native: upsample_bilinear2d_aa
  tags: [fresh, bounded]
- func: _upsample_bilinear2d_aa_backward(Tensor grad_output, SymInt[2] output_size, SymInt[4] input_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: The gradient of _upsample_bilinear2d_aa.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  native: upsample_bilinear2d_aa_backward
  dispatch: {All: upsample_bilinear2d_aa_backward_kernel}
- func: _upsample_bicubic2d_aa(Tensor self, SymInt[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: Antialiased bicubic resampling.
  variants: [function, out]
  dtypes: [floating, uint8]
  native: upsample_bicubic2d_aa
  dispatch: {All: upsample_bicubic2d_aa_kernel}
  tags: [bounded]
- func: _upsample_bicubic2d_aa.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  doc: Antialiased bicubic resampling.
  native: upsample_bicubic2d_aa
  tags: [fresh, bounded]
- func: _upsample_bicubic2d_aa_backward(Tensor grad_output, SymInt[2] output_size, SymInt[4] input_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: The gradient of _upsample_bicubic2d_aa.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  native: upsample_bicubic2d_aa_backward
  dispatch: {All: upsample_bicubic2d_aa_backward_kernel}
- func: _upsample_lanczos2d_aa(Tensor self, SymInt[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: Antialiased Lanczos-3 resampling.
  variants: [function, out]
  dtypes: [floating, uint8]
  native: upsample_lanczos2d_aa
  dispatch: {All: upsample_lanczos2d_aa_kernel}
  tags: [bounded]
- func: _upsample_lanczos2d_aa.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  doc: Antialiased Lanczos-3 resampling.
  native: upsample_lanczos2d_aa
  tags: [fresh, bounded]
- func: _upsample_lanczos2d_aa_backward(Tensor grad_output, SymInt[2] output_size, SymInt[4] input_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  doc: The gradient of _upsample_lanczos2d_aa.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  native: upsample_lanczos2d_aa_backward
  dispatch: {All: upsample_lanczos2d_aa_backward_kernel}

# Spatial transformers. Coordinates are computed in float32 or wider.
- func: affine_grid_generator(Tensor theta, SymInt[] size, bool align_corners) -> Tensor
  doc: >
    The sampling grid of an affine transform, for an output image of this size. A theta of [N, 2, 3]
    gives [N, H, W, 2], and one of [N, 3, 4] gives [N, D, H, W, 3].
  variants: [function, out]
  dispatch: {All: affine_grid_generator_kernel}
  dtypes: floating
- func: affine_grid_generator_backward(Tensor grad, SymInt[] size, bool align_corners) -> Tensor
  doc: The gradient of affine_grid_generator for theta.
  dtypes: floating
  tags: [fresh]
- func: grid_sampler(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
  doc: >
    Samples input at the grid's points. interpolation_mode is 0 (bilinear), 1 (nearest) or 2
    (bicubic, in 2 dimensions); padding_mode is 0 (zeros), 1 (border) or 2 (reflection). A NaN
    coordinate is a point outside the image.
  dtypes: floating
  tags: [fresh, bounded]
- func: grid_sampler_2d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
  doc: grid_sampler in 2 dimensions.
  variants: [function, out]
  dispatch: {All: grid_sampler_kernel}
  dtypes: floating
  tags: [bounded]
- func: grid_sampler_2d_backward(Tensor grad_output, Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners, bool[2] output_mask) -> (Tensor, Tensor)
  doc: >
    The gradients of grid_sampler_2d for the input and the grid. On CUDA the first is not
    deterministic.
  variants: [function, out]
  out_args: [out0, out1]
  dispatch: {All: grid_sampler_backward_kernel}
  dtypes: floating
- func: grid_sampler_3d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
  doc: grid_sampler in 3 dimensions.
  variants: [function, out]
  dispatch: {All: grid_sampler_kernel}
  dtypes: floating
  tags: [bounded]
- func: grid_sampler_3d_backward(Tensor grad_output, Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners, bool[2] output_mask) -> (Tensor, Tensor)
  doc: >
    The gradients of grid_sampler_3d for the input and the grid. On CUDA the first is not
    deterministic.
  variants: [function, out]
  out_args: [out0, out1]
  dispatch: {All: grid_sampler_backward_kernel}
  dtypes: floating

# torchvision's operators. A box is x1, y1, x2, y2, and a row of rois starts with its image's number.

- func: torchvision::nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor
  doc: >
    The indices of the boxes that no better kept box overlaps by more than iou_threshold, from the
    best on. Waits for a GPU.
  dtypes: floating
  tags: [fresh, data_dependent]

- func: torchvision::roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width, int sampling_ratio, bool aligned) -> Tensor
  doc: Averages bilinear samples in each cell of each region.
  dtypes: floating
  tags: [fresh]

- func: torchvision::roi_pool(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width) -> (Tensor, Tensor)
  doc: The largest pixel in each cell of each region, and its place.
  dtypes: floating
  tags: [fresh]

- func: torchvision::ps_roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width, int sampling_ratio) -> (Tensor, Tensor)
  doc: >
    `roi_align` in which each cell reads a channel of its own, and those channels.
  dtypes: floating
  tags: [fresh]

- func: torchvision::ps_roi_pool(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width) -> (Tensor, Tensor)
  doc: >
    The mean of the pixels in each cell of each region, from a channel of the cell's own, and those
    channels.
  dtypes: floating
  tags: [fresh]

- func: torchvision::deform_conv2d(Tensor input, Tensor weight, Tensor offset, Tensor mask, Tensor bias, SymInt stride_h, SymInt stride_w, SymInt pad_h, SymInt pad_w, SymInt dilation_h, SymInt dilation_w, SymInt groups, SymInt offset_groups, bool use_mask) -> Tensor
  doc: >
    A convolution whose taps are moved by offset, sampled bilinearly, and with use_mask scaled by
    mask.
  dtypes: floating
  tags: [fresh]

# The cuDNN forms, which need CUDA tensors and a build with cuDNN
- func: cudnn_affine_grid_generator(Tensor theta, int N, int C, int H, int W) -> Tensor grid
  doc: >
    affine_grid_generator in 2 dimensions, with align_corners set. Needs CUDA tensors and a build
    with cuDNN.
  flags: [unnamed_out]
  variants: [function, out]
  out_args: [out]
  dtypes: floating
  dispatch: {cuDNN: cudnn_affine_grid_generator_kernel}
- func: cudnn_affine_grid_generator_backward(Tensor grad, int N, int C, int H, int W) -> Tensor grad_theta
  doc: >
    The gradient of cudnn_affine_grid_generator for theta. Needs CUDA tensors and a build with
    cuDNN.
  flags: [unnamed_out]
  variants: [function, out]
  out_args: [out]
  dtypes: floating
  dispatch: {cuDNN: cudnn_affine_grid_generator_backward_kernel}
- func: cudnn_grid_sampler(Tensor self, Tensor grid) -> Tensor output
  doc: >
    Bilinear grid_sampler in 2 dimensions, with zero padding and align_corners set. Needs CUDA
    tensors and a build with cuDNN.
  flags: [unnamed_out]
  variants: [function, out]
  out_args: [out]
  dtypes: floating
  dispatch: {cuDNN: cudnn_grid_sampler_kernel}
- func: cudnn_grid_sampler_backward(Tensor self, Tensor grid, Tensor grad_output) -> (Tensor grad_self, Tensor grad_grid)
  doc: >
    The gradients of cudnn_grid_sampler for the input and the grid. It is not deterministic. Needs
    CUDA tensors and a build with cuDNN.
  flags: [unnamed_out]
  variants: [function, out]
  out_args: [out0, out1]
  dtypes: floating
  dispatch: {cuDNN: cudnn_grid_sampler_backward_kernel}

# ==================================================================================================
# normalization
# Parameters and running statistics have the input's dtype, or float32 if that is a 16-bit float.
# ==================================================================================================

# Softmax
- func: _softmax(Tensor self, int dim, bool half_to_float) -> Tensor
  doc: exp(self) divided by its sum along dim. With half_to_float, a 16-bit float gives float32.
  variants: [function, out]
  dispatch: {All: softmax_kernel}
  dtypes: floating
  native: row_softmax
  tags: [bounded]
- func: _softmax_backward_data(Tensor grad_output, Tensor output, int dim, ScalarType input_dtype) -> Tensor
  doc: The gradient of softmax, from its output.
  variants: [function, out]
  out_args: [grad_input]
  dtypes: floating
  native: softmax_backward
  tags: [fresh]
- func: _log_softmax(Tensor self, int dim, bool half_to_float) -> Tensor
  doc: The logarithm of _softmax, computed directly so that small probabilities do not underflow.
  variants: [function, out]
  dispatch: {All: log_softmax_kernel}
  dtypes: floating
  native: row_softmax
  tags: [well_conditioned]
- func: _log_softmax_backward_data(Tensor grad_output, Tensor output, int dim, ScalarType input_dtype) -> Tensor
  doc: The gradient of log_softmax, from its output.
  variants: [function, out]
  dtypes: floating
  native: log_softmax_backward
  tags: [fresh]
- func: softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
  doc: exp(self) divided by its sum along dim, after a cast to dtype. A row of -inf gives NaN.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh, bounded]
- func: log_softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
  doc: The logarithm of softmax, computed directly so that small probabilities do not underflow.
  variants: [function, method, out]
  dtypes: [all, complex]
  tags: [fresh, well_conditioned]

- func: special_softmax(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
  alias_of: softmax.int
  variants: [function]

- func: special_log_softmax(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
  alias_of: log_softmax.int
  variants: [function]
- func: _safe_softmax(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
  doc: Works like softmax, but a row that is all -inf gives zeros.
  native: safe_softmax
  tags: [fresh, bounded]

# Batch norm
- func: native_batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool training, float momentum, float eps) -> (Tensor, Tensor, Tensor)
  doc: >
    Normalises each channel of [N, C, ...]. Training uses the batch's statistics, updates the
    running ones in place, and also returns the mean and 1 / sqrt(variance + eps).
  variants: [function, out]
  out_args: [out, save_mean, save_invstd]
  dispatch: {All: native_batch_norm_kernel}
  dtypes: floating
  tags: [updates_running_stats, bounded]
- func: native_batch_norm_backward(Tensor grad_out, Tensor input, Tensor? weight, Tensor? running_mean, Tensor? running_var, Tensor? save_mean, Tensor? save_invstd, bool train, float eps, bool[3] output_mask) -> (Tensor, Tensor, Tensor)
  doc: The gradients of native_batch_norm for the input, the weight and the bias.
  variants: [function, out]
  out_args: [out0, out1, out2]
  dispatch: {All: native_batch_norm_backward_kernel}
  dtypes: floating
- func: batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool training, float momentum, float eps, bool cudnn_enabled) -> Tensor
  doc: The first result of native_batch_norm. It never uses cuDNN, whatever cudnn_enabled says.
  dtypes: floating
  tags: [fresh, updates_running_stats, bounded]
- func: _native_batch_norm_legit_no_training(Tensor input, Tensor? weight, Tensor? bias, Tensor running_mean, Tensor running_var, float momentum, float eps) -> (Tensor, Tensor, Tensor)
  doc: native_batch_norm with training set to false.
  variants: [function, out]
  out_args: [out0, out1, out2]
  dtypes: floating
  native: batch_norm_no_training
  tags: [fresh, bounded]
- func: _native_batch_norm_legit(Tensor input, Tensor? weight, Tensor? bias, Tensor(a!) running_mean, Tensor(b!) running_var, bool training, float momentum, float eps) -> (Tensor, Tensor, Tensor)
  doc: Works like native_batch_norm, but its schema declares that it writes the running statistics.
  variants: [function, out]
  out_args: [out, save_mean, save_invstd]
  out_alias: d
  dtypes: floating
  native: batch_norm_legit
  tags: [fresh, bounded]
  autogen: [_native_batch_norm_legit_functional]
- func: _native_batch_norm_legit.no_stats(Tensor input, Tensor? weight, Tensor? bias, bool training, float momentum, float eps) -> (Tensor, Tensor, Tensor)
  like: _native_batch_norm_legit
  doc: native_batch_norm without running statistics.
  variants: [function, out]
  out_args: [out, save_mean, save_invstd]

- func: _batch_norm_with_update(Tensor input, Tensor? weight, Tensor? bias, Tensor(a!) running_mean, Tensor(b!) running_var, float momentum, float eps) -> (Tensor, Tensor, Tensor, Tensor)
  doc: >
    `native_batch_norm` in training, with an empty reserve as a last result.
  variants: [function, out]
  out_args: [out, save_mean, save_invstd, reserve]
  out_alias: d
  dtypes: floating
  native: batch_norm_with_update
  tags: [fresh, bounded]
  autogen: [_batch_norm_with_update_functional]

- func: _batch_norm_no_update(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, float momentum, float eps) -> (Tensor, Tensor, Tensor, Tensor)
  doc: >
    `native_batch_norm` in inference, with an empty reserve as a last result.
  dtypes: floating
  native: batch_norm_no_update
  tags: [fresh, bounded]

# Layer, RMS, group and instance norm
- func: layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, bool cudnn_enable=True) -> Tensor
  doc: >
    Normalises input to a mean of 0 and a variance of 1 over its last dimensions, and then applies
    weight and bias.
  dtypes: floating
  dispatch: {All: layer_norm_kernel}
  tags: [bounded]
- func: native_layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight, Tensor? bias, float eps) -> (Tensor, Tensor, Tensor)
  doc: Returns the result of layer_norm, and each row's mean and 1 / sqrt(variance + eps).
  variants: [function, out]
  out_args: [out0, out1, out2]
  dtypes: floating
  dispatch: {All: native_layer_norm_kernel}
  tags: [bounded]
- func: native_layer_norm_backward(Tensor grad_out, Tensor input, SymInt[] normalized_shape, Tensor mean, Tensor rstd, Tensor? weight, Tensor? bias, bool[3] output_mask) -> (Tensor, Tensor, Tensor)
  doc: The gradients of layer_norm for the input, the weight and the bias.
  variants: [function, out]
  out_args: [out0, out1, out2]
  dtypes: floating
  dispatch: {All: native_layer_norm_backward_kernel}
- func: rms_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, float? eps=None) -> Tensor
  doc: >
    Divides input by its root mean square over the last dimensions, and then multiplies by weight.
  dtypes: [floating, complex]
  dispatch: {All: rms_norm_kernel}
  tags: [bounded]
- func: _fused_rms_norm(Tensor input, int[] normalized_shape, Tensor? weight, float? eps) -> (Tensor, Tensor)
  doc: Returns the result of rms_norm, and each row's inverse root mean square.
  dtypes: floating
  native: fused_rms_norm
  dispatch: {All: fused_rms_norm_kernel}
  tags: [bounded]
- func: _fused_rms_norm_backward(Tensor grad_out, Tensor input, int[] normalized_shape, Tensor rstd, Tensor? weight, bool[2] output_mask) -> (Tensor, Tensor)
  doc: The gradients of rms_norm for the input and the weight.
  dtypes: floating
  native: rms_norm_backward
  dispatch: {All: rms_norm_backward_kernel}
- func: group_norm(Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, bool cudnn_enabled=True) -> Tensor
  doc: Normalises each group of channels of each sample.
  dtypes: floating
  dispatch: {All: group_norm_kernel}
  tags: [bounded]
- func: native_group_norm(Tensor input, Tensor? weight, Tensor? bias, SymInt N, SymInt C, SymInt HxW, int group, float eps) -> (Tensor, Tensor, Tensor)
  doc: Returns the result of group_norm, and each group's mean and 1 / sqrt(variance + eps).
  variants: [function, out]
  out_args: [out0, out1, out2]
  dtypes: floating
  dispatch: {All: native_group_norm_kernel}
  tags: [bounded]
- func: native_group_norm_backward(Tensor grad_out, Tensor input, Tensor mean, Tensor rstd, Tensor? weight, SymInt N, SymInt C, SymInt HxW, int group, bool[3] output_mask) -> (Tensor, Tensor, Tensor)
  doc: The gradients of group_norm for the input, the weight and the bias.
  variants: [function, out]
  out_args: [out0, out1, out2]
  dtypes: floating
  dispatch: {All: native_group_norm_backward_kernel}
- func: instance_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool use_input_stats, float momentum, float eps, bool cudnn_enabled) -> Tensor
  doc: >
    Normalises each channel of each sample, and updates any running statistics. If use_input_stats
    is false, it uses the running statistics instead.
  dtypes: floating
  dispatch: {All: instance_norm_kernel}
  tags: [updates_running_stats, bounded]

# Dividing vectors by their norms
- func: normalize(Tensor self, float p=2.0, int dim=1, float eps=1e-12) -> Tensor
  doc: >
    self / max(norm, eps) along dim, as torch.nn.functional.normalize. ATen has no such operator.
  dtypes: floating
  tags: [fresh, bounded]
- func: _weight_norm(Tensor v, Tensor g, int dim=0) -> Tensor
  doc: >
    g * v / norm(v), where the norm covers every dimension except dim. A dim of -1 means the norm of
    all of v.
  dtypes: floating
  native: weight_norm
  tags: [fresh]

# The cuDNN forms, which need CUDA tensors and a build with cuDNN
- func: cudnn_batch_norm(Tensor input, Tensor weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool training, float exponential_average_factor, float epsilon) -> (Tensor, Tensor, Tensor, Tensor)
  doc: >
    Returns the results of native_batch_norm, and an empty reserve buffer. The parameters are
    float32, or float64 for a float64 input. Needs CUDA tensors and a build with cuDNN.
  variants: [function, out]
  out_args: [out0, out1, out2, out3]
  dtypes: floating
  dispatch: {cuDNN: cudnn_batch_norm_kernel}
  tags: [updates_running_stats, bounded]
- func: cudnn_batch_norm_backward(Tensor input, Tensor grad_output, Tensor weight, Tensor? running_mean, Tensor? running_var, Tensor? save_mean, Tensor? save_var, float epsilon, Tensor reserveSpace) -> (Tensor, Tensor, Tensor)
  doc: >
    The gradients of cudnn_batch_norm in training. save_var is that operator's third result, 1 /
    sqrt(variance + eps). Needs CUDA tensors and a build with cuDNN.
  variants: [function, out]
  out_args: [out0, out1, out2]
  dtypes: floating
  dispatch: {cuDNN: cudnn_batch_norm_backward_kernel}

# ==================================================================================================
# attention
# A row whose keys are all masked gives zeros, and is_causal aligns at the top left.
# ==================================================================================================

- func: scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, float dropout_p=0.0, bool is_causal=False, *, float? scale=None, bool enable_gqa=False) -> Tensor
  doc: >
    softmax(query * key^T * scale + attn_mask) * value, for [..., heads, length, size]. In a bool
    mask, true means that a key takes part.
  dtypes: floating
  tags: [fresh, random, contraction]
- func: _scaled_dot_product_flash_attention_for_cpu(Tensor query, Tensor key, Tensor value, float dropout_p=0.0, bool is_causal=False, *, Tensor? attn_mask=None, float? scale=None) -> (Tensor output, Tensor logsumexp)
  doc: >
    Attention for tensors [B, H, L, D], on any device despite its name. It also returns the
    logsumexp of each row of scores.
  dtypes: floating
  native: attention_for_cpu
  tags: [fresh, contraction]
- func: _scaled_dot_product_flash_attention_for_cpu_backward(Tensor grad_out, Tensor query, Tensor key, Tensor value, Tensor out, Tensor logsumexp, float dropout_p, bool is_causal, *, Tensor? attn_mask=None, float? scale=None) -> (Tensor grad_query, Tensor grad_key, Tensor grad_value)
  doc: The gradients of _scaled_dot_product_flash_attention_for_cpu.
  dtypes: floating
  native: attention_for_cpu_backward
  tags: [fresh, contraction]
- func: _scaled_dot_product_flash_attention(Tensor query, Tensor key, Tensor value, float dropout_p=0.0, bool is_causal=False, bool return_debug_mask=False, *, float? scale=None) -> (Tensor output, Tensor logsumexp, Tensor cum_seq_q, Tensor cum_seq_k, SymInt max_q, SymInt max_k, Tensor rng_state, Tensor unused, Tensor debug_attn_mask)
  doc: >
    Attention for tensors [B, H, L, D] on any device. It also returns the logsumexp and the random
    state that its gradient needs.
  dtypes: floating
  native: flash_attention
  tags: [fresh, random, contraction]
- func: _scaled_dot_product_flash_attention_backward(Tensor grad_out, Tensor query, Tensor key, Tensor value, Tensor out, Tensor logsumexp, Tensor cum_seq_q, Tensor cum_seq_k, SymInt max_q, SymInt max_k, float dropout_p, bool is_causal, Tensor philox_seed, Tensor philox_offset, *, float? scale=None) -> (Tensor grad_query, Tensor grad_key, Tensor grad_value)
  doc: The gradients of _scaled_dot_product_flash_attention.
  dtypes: floating
  native: flash_attention_backward
  may_be_undefined: [cum_seq_q, cum_seq_k]
  tags: [fresh, contraction]
- func: _scaled_dot_product_efficient_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_bias, bool compute_log_sumexp, float dropout_p=0.0, bool is_causal=False, *, float? scale=None) -> (Tensor output, Tensor log_sumexp, Tensor philox_seed, Tensor philox_offset)
  doc: >
    Attention with an optional bias, for tensors [B, H, L, D] on any device. The last size of
    log_sumexp is L rounded up to a multiple of 32.
  dtypes: floating
  native: efficient_attention
  tags: [fresh, random, contraction]
- func: _scaled_dot_product_efficient_attention_backward(Tensor grad_out_, Tensor query, Tensor key, Tensor value, Tensor attn_bias, Tensor out, Tensor logsumexp, Tensor philox_seed, Tensor philox_offset, float dropout_p, bool[4] grad_input_mask, bool is_causal=False, *, float? scale=None) -> (Tensor, Tensor, Tensor, Tensor)
  doc: The gradients of _scaled_dot_product_efficient_attention.
  dtypes: floating
  native: efficient_attention_backward
  may_be_undefined: [attn_bias]
  tags: [fresh, contraction]
- func: _scaled_dot_product_cudnn_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_bias, bool compute_log_sumexp, float dropout_p=0.0, bool is_causal=False, bool return_debug_mask=False, *, float? scale=None) -> (Tensor output, Tensor logsumexp, Tensor cum_seq_q, Tensor cum_seq_k, SymInt max_q, SymInt max_k, Tensor philox_seed, Tensor philox_offset, Tensor debug_attn_mask)
  doc: >
    Attention with an optional bias, for tensors [B, H, L, D], through cuDNN. Needs CUDA tensors and
    a build with cuDNN.
  dtypes: floating
  native: cudnn_attention
  tags: [fresh, random, contraction]
- func: _scaled_dot_product_cudnn_attention_backward(Tensor grad_out, Tensor query, Tensor key, Tensor value, Tensor out, Tensor logsumexp, Tensor philox_seed, Tensor philox_offset, Tensor attn_bias, Tensor cum_seq_q, Tensor cum_seq_k, SymInt max_q, SymInt max_k, float dropout_p, bool is_causal, *, float? scale=None) -> (Tensor, Tensor, Tensor)
  doc: >
    The gradients of _scaled_dot_product_cudnn_attention. Needs CUDA tensors and a build with cuDNN.
  dtypes: floating
  native: cudnn_attention_backward
  may_be_undefined: [attn_bias, cum_seq_q, cum_seq_k]
  tags: [fresh, contraction]

# ==================================================================================================
# recurrent
# params holds w_ih, w_hh, then any b_ih, b_hh and w_hr, for each layer and direction.
# ==================================================================================================

# Layers and cells
- func: lstm.input(Tensor input, Tensor[] hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor, Tensor)
  doc: Long short-term memory layers. Returns the output, and the last hidden and cell states.
  dtypes: floating
  tags: [fresh, random, contraction]
- func: lstm.data(Tensor data, Tensor batch_sizes, Tensor[] hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> (Tensor, Tensor, Tensor)
  doc: lstm of packed sequences. batch_sizes is int64 on the CPU.
  dtypes: floating
  flags: [mixed_devices]
  tags: [fresh, random, data_dependent, contraction]
- func: lstm_cell(Tensor input, Tensor[] hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> (Tensor, Tensor)
  doc: One step of lstm.
  dtypes: floating
  tags: [fresh, contraction]
- func: gru.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor)
  doc: Gated recurrent layers. Returns the output and the last hidden state.
  dtypes: floating
  tags: [fresh, random, contraction]
- func: gru.data(Tensor data, Tensor batch_sizes, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> (Tensor, Tensor)
  doc: gru of packed sequences. batch_sizes is int64 on the CPU.
  dtypes: floating
  flags: [mixed_devices]
  tags: [fresh, random, data_dependent, contraction]
- func: gru_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor
  doc: One step of gru.
  dtypes: floating
  tags: [fresh, contraction]
- func: rnn_tanh.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor)
  doc: Elman layers with tanh. Returns the output and the last hidden state.
  dtypes: floating
  tags: [fresh, random, contraction]
- func: rnn_tanh.data(Tensor data, Tensor batch_sizes, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> (Tensor, Tensor)
  doc: rnn_tanh of packed sequences. batch_sizes is int64 on the CPU.
  dtypes: floating
  flags: [mixed_devices]
  tags: [fresh, random, data_dependent, contraction]
- func: rnn_tanh_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor
  doc: One step of rnn_tanh.
  dtypes: floating
  tags: [fresh, contraction]
- func: rnn_relu.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor)
  doc: Elman layers with relu. Returns the output and the last hidden state.
  dtypes: floating
  tags: [fresh, random, contraction]
- func: rnn_relu.data(Tensor data, Tensor batch_sizes, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> (Tensor, Tensor)
  doc: rnn_relu of packed sequences. batch_sizes is int64 on the CPU.
  dtypes: floating
  flags: [mixed_devices]
  tags: [fresh, random, data_dependent, contraction]
- func: rnn_relu_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor
  doc: One step of rnn_relu.
  dtypes: floating
  tags: [fresh, contraction]

# Packed sequences
- func: _pack_padded_sequence(Tensor input, Tensor lengths, bool batch_first) -> (Tensor, Tensor)
  doc: >
    Packs padded sequences, which must be sorted from the longest to the shortest, one time step
    after another. Returns the data and batch_sizes.
  flags: [mixed_devices]
  native: pack_padded_sequence
  tags: [data_dependent]
- func: _pack_padded_sequence_backward(Tensor grad, SymInt[] input_size, Tensor batch_sizes, bool batch_first) -> Tensor
  doc: The gradient of _pack_padded_sequence.
  flags: [mixed_devices]
  native: pack_padded_sequence_backward
  tags: [data_dependent]
- func: _pad_packed_sequence(Tensor data, Tensor batch_sizes, bool batch_first, Scalar padding_value, int total_length) -> (Tensor, Tensor)
  doc: The inverse of _pack_padded_sequence. Returns the padded sequences and their lengths.
  flags: [mixed_devices]
  native: pad_packed_sequence
  tags: [data_dependent]

# The cuDNN forms, which need CUDA tensors and a build with cuDNN
- func: _cudnn_rnn_flatten_weight(Tensor[] weight_arr, int weight_stride0, SymInt input_size, int mode, SymInt hidden_size, SymInt proj_size, int num_layers, bool batch_first, bool bidirectional) -> Tensor
  doc: >
    Moves the weights into one buffer in cuDNN's layout, so that no later call copies them. They
    become views of the result. mode is 0 (relu), 1 (tanh), 2 (LSTM) or 3 (GRU). Needs CUDA tensors
    and a build with cuDNN.
  native: cudnn_rnn_flatten_weight
  tags: [view, side_effects]
- func: _cudnn_init_dropout_state(float dropout, bool train, int dropout_seed, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=False) -> Tensor
  doc: >
    The random state that _cudnn_rnn needs for dropout. The dtype must be uint8 and the device CUDA,
    in a build with cuDNN.
  native: cudnn_init_dropout_state
  tags: [fresh]
- func: _cudnn_rnn(Tensor input, Tensor[] weight, int weight_stride0, Tensor? weight_buf, Tensor hx, Tensor? cx, int mode, SymInt hidden_size, SymInt proj_size, int num_layers, bool batch_first, float dropout, bool train, bool bidirectional, SymInt[] batch_sizes, Tensor? dropout_state) -> (Tensor, Tensor, Tensor, Tensor, Tensor)
  doc: >
    Recurrent layers through cuDNN. Returns the output, the last hidden and cell states, the reserve
    buffer that the gradient needs, and the packed weights. Needs CUDA tensors and a build with
    cuDNN.
  dtypes: floating
  native: cudnn_rnn
  tags: [random, contraction]
- func: _cudnn_rnn_backward(Tensor input, Tensor[] weight, int weight_stride0, Tensor weight_buf, Tensor hx, Tensor? cx, Tensor output, Tensor? grad_output, Tensor? grad_hy, Tensor? grad_cy, int mode, SymInt hidden_size, SymInt proj_size, int num_layers, bool batch_first, float dropout, bool train, bool bidirectional, SymInt[] batch_sizes, Tensor? dropout_state, Tensor reserve, bool[4] output_mask) -> (Tensor, Tensor, Tensor, Tensor[])
  doc: >
    The gradients of _cudnn_rnn for the input, both states and the weights. It overwrites the
    reserve buffer. Needs CUDA tensors and a build with cuDNN.
  dtypes: floating
  native: cudnn_rnn_backward
  may_be_undefined: [weight_buf]
  tags: [side_effects, contraction]

# ==================================================================================================
# loss
# A reduction is 0 for none, 1 for the mean and 2 for the sum.
# ==================================================================================================

# Regression and classification
- func: mse_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor
  doc: >
    The squared error. As in every loss, reduction is 0 for none, 1 for the mean, or 2 for the sum.
  variants: [function, out]
  tags: [fresh]
- func: mse_loss_backward(Tensor grad_output, Tensor self, Tensor target, int reduction) -> Tensor
  doc: The gradient of mse_loss for self.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  tags: [fresh]
- func: l1_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor
  doc: The absolute error.
  dtypes: [all, complex]
  tags: [fresh]
- func: smooth_l1_loss(Tensor self, Tensor target, int reduction=Mean, float beta=1.0) -> Tensor
  doc: The absolute error e minus beta / 2, or e * e / (2 * beta) where e is below beta.
  variants: [function, out]
  tags: [fresh]
- func: smooth_l1_loss_backward(Tensor grad_output, Tensor self, Tensor target, int reduction, float beta) -> Tensor
  doc: The gradient of smooth_l1_loss for self.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  tags: [fresh]
- func: huber_loss(Tensor self, Tensor target, int reduction=Mean, float delta=1.0) -> Tensor
  doc: delta times smooth_l1_loss with a beta of delta.
  variants: [function, out]
  tags: [fresh]
- func: huber_loss_backward(Tensor grad_output, Tensor self, Tensor target, int reduction, float delta) -> Tensor
  doc: The gradient of huber_loss for self.
  variants: [function, out]
  out_args: [grad_input]
  dtypes: floating
  tags: [fresh]
- func: kl_div(Tensor self, Tensor target, int reduction=Mean, *, bool log_target=False) -> Tensor
  doc: The Kullback-Leibler divergence, with self as log-probabilities.
  dtypes: floating
  tags: [fresh]
- func: binary_cross_entropy(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean) -> Tensor
  doc: The cross entropy between the probabilities in self and those in target.
  variants: [function, out]
  dtypes: floating
  tags: [fresh]
- func: binary_cross_entropy_backward(Tensor grad_output, Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean) -> Tensor
  doc: The gradient of binary_cross_entropy for self.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  tags: [fresh]
- func: binary_cross_entropy_with_logits(Tensor self, Tensor target, Tensor? weight=None, Tensor? pos_weight=None, int reduction=Mean) -> Tensor
  doc: binary_cross_entropy of sigmoid(self), without overflow.
  variants: [function, out]
  dtypes: floating
  tags: [fresh]
- func: nll_loss(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean, SymInt ignore_index=-100) -> Tensor
  doc: The negative log-likelihood of the target classes, with self as log-probabilities.
  variants: [function, out]
  dtypes: floating
  tags: [fresh]
- func: nll_loss2d(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean, SymInt ignore_index=-100) -> Tensor
  doc: Another name for `nll_loss`, which takes any rank.
  variants: [function, out]
  native: nll_loss
  dtypes: floating
  tags: [fresh]
- func: nll_loss_nd(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean, SymInt ignore_index=-100) -> Tensor
  doc: Another name for `nll_loss`, which takes any rank.
  native: nll_loss
  dtypes: floating
  tags: [fresh]
- func: nll_loss_forward(Tensor self, Tensor target, Tensor? weight, int reduction, SymInt ignore_index) -> (Tensor output, Tensor total_weight)
  doc: Returns the result of nll_loss, and the sum of the weights of the targets.
  flags: [unnamed_out]
  native: nll_loss_forward
  variants: [function, out]
  out_name: output
  dtypes: floating
  tags: [fresh]
- func: nll_loss_backward(Tensor grad_output, Tensor self, Tensor target, Tensor? weight, int reduction, SymInt ignore_index, Tensor total_weight) -> Tensor
  doc: The gradient of nll_loss for self.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  tags: [fresh]
- func: nll_loss2d_forward(Tensor self, Tensor target, Tensor? weight, int reduction, SymInt ignore_index) -> (Tensor output, Tensor total_weight)
  doc: Returns the result of nll_loss, and the sum of the weights of the targets.
  flags: [unnamed_out]
  native: nll_loss_forward
  variants: [function, out]
  out_name: output
  dtypes: floating
  tags: [fresh]
- func: nll_loss2d_backward(Tensor grad_output, Tensor self, Tensor target, Tensor? weight, int reduction, SymInt ignore_index, Tensor total_weight) -> Tensor
  doc: The gradient of nll_loss2d for self.
  variants: [function, out]
  out_name: grad_input
  out_args: [grad_input]
  dtypes: floating
  native: nll_loss_backward
  tags: [fresh]
- func: cross_entropy_loss(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean, SymInt ignore_index=-100, float label_smoothing=0.0) -> Tensor
  doc: nll_loss of the log_softmax of self. The target holds class indices or probabilities.
  dtypes: floating
  tags: [fresh]

# Margins, embeddings and counts
- func: soft_margin_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor
  doc: log(1 + exp(-self * target)).
  variants: [function, out]
  tags: [fresh]
- func: hinge_embedding_loss(Tensor self, Tensor target, float margin=1.0, int reduction=Mean) -> Tensor
  doc: self where the target is 1, and max(margin - self, 0) where it is -1.
  tags: [fresh]
- func: margin_ranking_loss(Tensor input1, Tensor input2, Tensor target, float margin=0.0, int reduction=Mean) -> Tensor
  doc: max(margin - target * (input1 - input2), 0).
  tags: [fresh]
- func: poisson_nll_loss(Tensor input, Tensor target, bool log_input, bool full, float eps, int reduction) -> Tensor
  doc: >
    The negative log-likelihood of the counts in target, with input as their rates or the logarithms
    of those. `full` adds Stirling's term.
  tags: [fresh]
- func: cosine_embedding_loss(Tensor input1, Tensor input2, Tensor target, float margin=0.0, int reduction=Mean) -> Tensor
  doc: >
    1 - c where the target is 1, and max(c - margin, 0) where it is -1, for the cosine c of two
    rows.
  tags: [fresh]
- func: triplet_margin_loss(Tensor anchor, Tensor positive, Tensor negative, float margin=1.0, float p=2.0, float eps=1e-06, bool swap=False, int reduction=Mean) -> Tensor
  doc: >
    max(margin + d(anchor, positive) - d(anchor, negative), 0), where d is `pairwise_distance`. With
    swap, d(positive, negative) is the last term if it is smaller.
  dtypes: [all, complex]
  tags: [fresh]
- func: multi_margin_loss(Tensor self, Tensor target, Scalar p=1, Scalar margin=1, Tensor? weight=None, int reduction=Mean) -> Tensor
  doc: >
    The mean over the classes of max(margin - the target's score + the class's score, 0) to the
    power p. The target's own class counts as 0.
  variants: [function, out]
  dtypes: floating
  tags: [fresh]

- func: multilabel_margin_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor
  doc: >
    The mean over the classes of max(1 - a label's score + the class's score, 0), summed over the
    labels. Labelled classes count as 0, and a row of target ends at its first -1.
  variants: [function, out]
  dtypes: floating
  tags: [fresh]

- func: multilabel_margin_loss_forward(Tensor self, Tensor target, int reduction) -> (Tensor output, Tensor is_target)
  doc: The result of multilabel_margin_loss, and which classes are labels.
  variants: [function, out]
  out_name: output
  flags: [unnamed_out]
  dtypes: floating
  tags: [fresh]

# Connectionist temporal classification. Lengths in tensors are read on the host.
- func: ctc_loss.IntList(Tensor log_probs, Tensor targets, int[] input_lengths, int[] target_lengths, int blank=0, int reduction=Mean, bool zero_infinity=False) -> Tensor
  doc: >
    The CTC loss of log_probs, which is [T, N, C] or [T, C]. targets is a padded [N, S], or a vector
    of all the targets concatenated.
  dtypes: floating
  flags: [mixed_devices]
  tags: [fresh, synchronizes]
- func: ctc_loss.Tensor(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths, int blank=0, int reduction=Mean, bool zero_infinity=False) -> Tensor
  like: ctc_loss.IntList
  tags: [fresh, data_dependent]
- func: _ctc_loss(Tensor log_probs, Tensor targets, int[] input_lengths, int[] target_lengths, int blank=0, bool zero_infinity=False) -> (Tensor, Tensor)
  doc: Each sample's CTC loss, and the forward variables that the gradient needs.
  dtypes: floating
  flags: [mixed_devices]
  native: ctc_forward
  tags: [fresh, synchronizes]
- func: _ctc_loss.Tensor(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths, int blank=0, bool zero_infinity=False) -> (Tensor, Tensor)
  like: _ctc_loss
  tags: [fresh, data_dependent]
- func: _ctc_loss_backward(Tensor grad, Tensor log_probs, Tensor targets, int[] input_lengths, int[] target_lengths, Tensor neg_log_likelihood, Tensor log_alpha, int blank, bool zero_infinity=False) -> Tensor
  doc: >
    The gradient of _ctc_loss. As in ATen, it is taken for the input of the log_softmax that gave
    log_probs.
  dtypes: floating
  flags: [mixed_devices]
  native: ctc_backward
  tags: [fresh, synchronizes]
- func: _ctc_loss_backward.Tensor(Tensor grad, Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths, Tensor neg_log_likelihood, Tensor log_alpha, int blank, bool zero_infinity=False) -> Tensor
  like: _ctc_loss_backward
  tags: [fresh, data_dependent]
- func: _cudnn_ctc_loss(Tensor log_probs, Tensor targets, int[] input_lengths, int[] target_lengths, int blank, bool deterministic, bool zero_infinity) -> (Tensor, Tensor)
  doc: >
    Each sample's CTC loss and its gradient, through cuDNN. Needs CUDA tensors and a build with
    cuDNN.
  dtypes: floating
  flags: [mixed_devices]
  native: cudnn_ctc_loss
  tags: [fresh, synchronizes]
- func: _cudnn_ctc_loss.Tensor(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths, int blank, bool deterministic, bool zero_infinity) -> (Tensor, Tensor)
  like: _cudnn_ctc_loss
  tags: [fresh, data_dependent]

# ==================================================================================================
# quantized
# ==================================================================================================

# Products
- func: _int_mm(Tensor self, Tensor mat2) -> Tensor
  doc: The exact int32 product of an int8 or uint8 matrix and an int8 one.
  variants: [function, out]
  dtypes: [int8, uint8]
  native: int_mm
  dispatch: {All: int_mm_kernel}
  tags: [contraction]
- func: _scaled_mm(Tensor self, Tensor mat2, Tensor scale_a, Tensor scale_b, Tensor? bias=None, Tensor? scale_result=None, ScalarType? out_dtype=None, bool use_fast_accum=False) -> Tensor
  doc: >
    (self * scale_a) @ (mat2 * scale_b) + bias, for float8 matrices. A float32 scale is one number,
    or a matrix with a number for each row of self, each column of mat2, or each block of 128. A
    float8 result is divided by scale_result.
  variants: [function, out]
  dtypes: float8
  native: scaled_mm
  dispatch: {All: scaled_mm_kernel}
  tags: [contraction]
- func: _weight_int8pack_mm(Tensor self, Tensor mat2, Tensor scales) -> Tensor
  doc: self @ mat2.T * scales, for an int8 weight of [n, k] with a scale for each row.
  dtypes: [float16, bfloat16, float32]
  native: weight_int8pack_mm
  dispatch: {All: weight_int8pack_mm_kernel}
  tags: [contraction]
- func: _convert_weight_to_int4pack(Tensor self, int innerKTiles) -> Tensor
  doc: >
    Packs a weight of [n, k / 2] for `_weight_int4pack_mm`. Each byte holds two 4-bit values, with
    the first in its upper half.
  dtypes: [uint8]
  native: convert_weight_to_int4pack
  dispatch: {All: convert_weight_to_int4pack_kernel}
- func: _weight_int4pack_mm(Tensor self, Tensor mat2, int qGroupSize, Tensor qScaleAndZeros) -> Tensor
  doc: >
    self times the transpose of a packed 4-bit weight, whose elements are (value - 8) * scale + zero.
    The scales and zeros have the shape [k / qGroupSize, n, 2].
  dtypes: [float16, bfloat16, float32]
  native: weight_int4pack_mm
  dispatch: {All: weight_int4pack_mm_kernel}
  tags: [contraction]
- func: _convert_weight_to_int4pack_for_cpu(Tensor self, int innerKTiles) -> Tensor
  doc: >
    Packs a weight of [n, k] with values from 0 to 15 for `_weight_int4pack_mm_for_cpu`. As in ATen,
    the layout depends on the width of this CPU's vectors.
  dtypes: [int32]
  native: convert_weight_to_int4pack_for_cpu
  dispatch: {All: convert_weight_to_int4pack_for_cpu_kernel}
- func: _weight_int4pack_mm_for_cpu(Tensor self, Tensor mat2, int qGroupSize, Tensor qScaleAndZeros) -> Tensor
  doc: Does what `_weight_int4pack_mm` does, for a weight that was packed for this CPU.
  dtypes: [float16, bfloat16, float32]
  native: weight_int4pack_mm_for_cpu
  dispatch: {All: weight_int4pack_mm_for_cpu_kernel}
  tags: [contraction]

# 2:4 sparsity
- func: _cslt_compress(Tensor input) -> Tensor
  doc: >
    Compresses a matrix that has at least two zeros in every four elements of a row. Needs a CUDA
    tensor and a build with cuSPARSELt.
  dtypes: [int8, float16, bfloat16, float32, float8_e4m3fn]
  native: cslt_compress
  tags: [fresh, data_dependent]
- func: _cslt_sparse_mm(Tensor compressed_A, Tensor dense_B, Tensor? bias=None, Tensor? alpha=None, ScalarType? out_dtype=None, bool transpose_result=False, int alg_id=0, int split_k=1, int split_k_mode=-1) -> Tensor
  doc: >
    alpha * A @ dense_B + bias, where A was compressed by `_cslt_compress`. The bias has a value for
    each row of A, and so may alpha. Needs CUDA tensors and a build with cuSPARSELt.
  dtypes: [int8, float16, bfloat16, float32, float8_e4m3fn]
  native: cslt_sparse_mm
  tags: [fresh, contraction]

# Fake quantisation
- func: quantize(Tensor self, Tensor factor, Tensor zero, Tensor low, Tensor high) -> Tensor
  doc: Rounds self * factor, adds zero, and clamps the sum. NaN becomes low.
  flags: [internal]
  dtypes: floating
  formula: where(nearbyint(self * factor) + zero >= low, where(nearbyint(self * factor) + zero <= high, nearbyint(self * factor) + zero, high), low)
- func: fake_quantize_per_tensor_affine(Tensor self, float scale, int zero_point, int quant_min, int quant_max) -> Tensor
  doc: >
    Rounds each element to the nearest (q - zero_point) * scale, for an integer q from quant_min to
    quant_max.
  dtypes: floating
  tags: [fresh, discontinuous]
- func: fake_quantize_per_tensor_affine.tensor_qparams(Tensor self, Tensor scale, Tensor zero_point, int quant_min, int quant_max) -> Tensor
  like: fake_quantize_per_tensor_affine
- func: fake_quantize_per_tensor_affine_cachemask(Tensor self, float scale, int zero_point, int quant_min, int quant_max) -> (Tensor output, Tensor mask)
  like: fake_quantize_per_tensor_affine
  doc: Returns `fake_quantize_per_tensor_affine`, and a mask of the elements that it did not clamp.
- func: _fake_quantize_per_tensor_affine_cachemask_tensor_qparams(Tensor self, Tensor scale, Tensor zero_point, Tensor fake_quant_enabled, int quant_min, int quant_max) -> (Tensor output, Tensor mask)
  like: fake_quantize_per_tensor_affine
  doc: >
    Does what `fake_quantize_per_tensor_affine_cachemask` does, or returns self and a true mask if
    fake_quant_enabled is 0.
  native: fake_quantize_if_enabled
- func: fake_quantize_per_tensor_affine_cachemask_backward(Tensor grad, Tensor mask) -> Tensor
  doc: The gradient of fake quantisation, which is grad where the mask is true and 0 elsewhere.
  dtypes: floating
  native: fake_quantize_backward
  tags: [fresh]
- func: fake_quantize_per_channel_affine(Tensor self, Tensor scale, Tensor zero_point, int axis, int quant_min, int quant_max) -> Tensor
  like: fake_quantize_per_tensor_affine
  doc: Does what `fake_quantize_per_tensor_affine` does, with parameters for each index of axis.
- func: fake_quantize_per_channel_affine_cachemask(Tensor self, Tensor scale, Tensor zero_point, int axis, int quant_min, int quant_max) -> (Tensor output, Tensor mask)
  like: fake_quantize_per_tensor_affine
  doc: Returns `fake_quantize_per_channel_affine`, and a mask of the elements that it did not clamp.
- func: fake_quantize_per_channel_affine_cachemask_backward(Tensor grad, Tensor mask) -> Tensor
  like: fake_quantize_per_tensor_affine_cachemask_backward
- func: _fake_quantize_learnable_per_tensor_affine(Tensor self, Tensor scale, Tensor zero_point, int quant_min, int quant_max, float grad_factor=1.0) -> Tensor
  like: fake_quantize_per_tensor_affine
  doc: Does what `fake_quantize_per_tensor_affine` does, after it rounds and clamps zero_point.
  native: fake_quantize_learnable
- func: _fake_quantize_learnable_per_channel_affine(Tensor self, Tensor scale, Tensor zero_point, int axis, int quant_min, int quant_max, float grad_factor=1.0) -> Tensor
  like: fake_quantize_per_tensor_affine
  doc: Does what `fake_quantize_per_channel_affine` does, after it rounds and clamps zero_point.
  native: fake_quantize_learnable

# The operators that PyTorch's PT2E quantisation puts into a graph
- func: quantized_decomposed::quantize_per_tensor(Tensor input, float scale, int zero_point, int quant_min, int quant_max, ScalarType dtype) -> Tensor
  doc: round(input / scale) + zero_point, clamped and converted to dtype.
  dtypes: [float16, bfloat16, float32]
  tags: [fresh, discontinuous]
- func: quantized_decomposed::quantize_per_tensor.tensor(Tensor input, Tensor scale, Tensor zero_point, int quant_min, int quant_max, ScalarType dtype) -> Tensor
  like: quantized_decomposed::quantize_per_tensor
- func: quantized_decomposed::quantize_per_tensor.tensor2(Tensor input, Tensor scale, Tensor zero_point, Tensor quant_min, Tensor quant_max, ScalarType dtype) -> Tensor
  like: quantized_decomposed::quantize_per_tensor
- func: quantized_decomposed::dequantize_per_tensor(Tensor input, float scale, int zero_point, int quant_min, int quant_max, ScalarType dtype, *, ScalarType? out_dtype=None) -> Tensor
  doc: (input - zero_point) * scale, in out_dtype or else float32.
  dtypes: [integer, uint16, float8]
  tags: [fresh, well_conditioned]
- func: quantized_decomposed::dequantize_per_tensor.tensor(Tensor input, Tensor scale, Tensor zero_point, int quant_min, int quant_max, ScalarType dtype, *, ScalarType? out_dtype=None) -> Tensor
  like: quantized_decomposed::dequantize_per_tensor
- func: quantized_decomposed::dequantize_per_tensor.tensor2(Tensor input, Tensor scale, Tensor zero_point, Tensor quant_min, Tensor quant_max, ScalarType dtype, *, ScalarType? out_dtype=None) -> Tensor
  like: quantized_decomposed::dequantize_per_tensor
- func: quantized_decomposed::quantize_per_channel(Tensor input, Tensor scales, Tensor zero_points, int axis, int quant_min, int quant_max, ScalarType dtype) -> Tensor
  like: quantized_decomposed::quantize_per_tensor
  doc: Does what `quantize_per_tensor` does, with parameters for each index of axis.
- func: quantized_decomposed::dequantize_per_channel(Tensor input, Tensor scales, Tensor? zero_points, int axis, int quant_min, int quant_max, ScalarType dtype, *, ScalarType? out_dtype=None) -> Tensor
  like: quantized_decomposed::dequantize_per_tensor
  doc: Does what `dequantize_per_tensor` does, with parameters for each index of axis.
- func: quantized_decomposed::quantize_per_token(Tensor input, Tensor scales, Tensor zero_points, int quant_min, int quant_max, ScalarType dtype) -> Tensor
  like: quantized_decomposed::quantize_per_tensor
  doc: >
    round(input / scales + zero_points), clamped and converted to dtype, with parameters for each
    row.
- func: quantized_decomposed::dequantize_per_token(Tensor input, Tensor scales, Tensor zero_points, int quant_min, int quant_max, ScalarType dtype, ScalarType output_dtype) -> Tensor
  like: quantized_decomposed::dequantize_per_tensor
  doc: (input - zero_points) * scales, with parameters for each row.
- func: quantized_decomposed::quantize_per_channel_group(Tensor input, Tensor scales, Tensor zero_points, int quant_min, int quant_max, ScalarType dtype, int group_size) -> Tensor
  like: quantized_decomposed::quantize_per_tensor
  doc: Does what `quantize_per_token` does, with parameters for each group of a row.
- func: quantized_decomposed::dequantize_per_channel_group(Tensor input, Tensor scales, Tensor? zero_points, int quant_min, int quant_max, ScalarType dtype, int group_size, ScalarType output_dtype) -> Tensor
  like: quantized_decomposed::dequantize_per_tensor
  doc: Does what `dequantize_per_token` does, with parameters for each group of a row.
- func: quantized_decomposed::fake_quant_per_channel(Tensor input, Tensor scales, Tensor zero_points, int axis, int quant_min, int quant_max) -> Tensor
  like: quantized_decomposed::quantize_per_tensor
  doc: Applies `quantize_per_channel` and then `dequantize_per_channel`, in float32.
- func: quantized_decomposed::choose_qparams.tensor(Tensor input, int quant_min, int quant_max, float eps, ScalarType dtype) -> (Tensor, Tensor)
  like: quantized_decomposed::quantize_per_tensor
  doc: >
    The scale and the zero point that map the range of input, with 0, to the quantised range. The
    scale is at least eps.
- func: quantized_decomposed::choose_qparams_symmetric.tensor(Tensor input, int quant_min, int quant_max, float eps, ScalarType dtype) -> (Tensor, Tensor)
  like: quantized_decomposed::quantize_per_tensor
  tags: [fresh]
  doc: Does what `choose_qparams` does, for a range that is symmetric around 0.
- func: quantized_decomposed::choose_qparams_per_token(Tensor input, ScalarType dtype) -> (Tensor, Tensor)
  like: quantized_decomposed::quantize_per_tensor
  tags: [fresh]
  doc: The symmetric int8 scale of each row, and zero points of 0.
- func: quantized_decomposed::choose_qparams_per_token_asymmetric(Tensor input, ScalarType dtype) -> (Tensor, Tensor)
  like: quantized_decomposed::quantize_per_tensor
  doc: The scale and the zero point that map each row's range, with 0, to that of int8.
- func: quantized_decomposed::_choose_qparams_per_token_asymmetric_impl(Tensor input, ScalarType dtype) -> (Tensor, Tensor)
  alias_of: quantized_decomposed::choose_qparams_per_token_asymmetric
- func: quantized_decomposed::convert_element_type.no_fuse(Tensor input, ScalarType dtype) -> Tensor
  doc: A copy of input in dtype.
  dtypes: any
  tags: [fresh]
