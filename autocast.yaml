# The operators whose floating arguments autocast casts, on either device. A name with * is a
# pattern. Aliases follow their operators, and in-place and out forms are never cast.

# These take the 16-bit dtype.
lower:
- addbmm addmm addmv addr baddbmm bmm chain_matmul einsum linalg_multi_dot linalg_vecdot linear
- matmul mm mv prelu scaled_dot_product_attention
- conv?d conv?d.padding conv_transpose?d* convolution
- gru.* lstm.* rnn_relu.* rnn_tanh.* gru_cell lstm_cell rnn_relu_cell rnn_tanh_cell

float32:
- acos asin cosh erfinv exp expm1 log log10 log1p log2 pow.* reciprocal rsqrt sinh softplus tan
- cumprod cumsum logsumexp prod prod.dim_int sum sum.dim_IntList
- cdist cosine_similarity dist frobenius_norm.dim linalg_vector_norm norm.* normalize nuclear_norm*
- pdist renorm
- group_norm layer_norm log_softmax.int rms_norm softmax.int
- binary_cross_entropy binary_cross_entropy_with_logits cosine_embedding_loss cross_entropy_loss
- ctc_loss.* hinge_embedding_loss huber_loss kl_div l1_loss margin_ranking_loss mse_loss
- multi_margin_loss multilabel_margin_loss nll_loss nll_loss2d nll_loss_nd poisson_nll_loss
- smooth_l1_loss soft_margin_loss triplet_margin_loss

# These need one dtype for all their tensors, and take float32 if any has it.
widest:
- bilinear cross dot grid_sampler index_put scatter_add tensordot vdot
