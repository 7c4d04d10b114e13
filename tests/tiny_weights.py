"""Small stand-ins in the formats of XTab, RoBERTa, TabPFN, TabICL and BERT's tokenizer."""

import string

import rtdl_revisiting_models as rtdl
import torch
from tabicl._model import TabICL
from tabpfn.architectures import tabpfn_v2
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import RobertaConfig, RobertaModel

from fewtab_baselines import tabicl
from fewtab_baselines.tabpfn import FILES

XTAB_NAMES = {"ffn.linear1": "ffn.linear_first", "ffn.linear2": "ffn.linear_second"}


def rtdl_backbone():
    """A transformer of XTab's shape. Its names differ from XTab's only in `XTAB_NAMES`."""
    return rtdl.FTTransformerBackbone(
        d_out=None,
        n_blocks=3,
        d_block=192,
        attention_n_heads=8,
        attention_dropout=0.2,
        ffn_d_hidden=192,
        ffn_d_hidden_multiplier=None,
        ffn_dropout=0.1,
        residual_dropout=0.0,
    ).eval()


def xtab_name(name):
    for old, new in XTAB_NAMES.items():
        name = name.replace(old, new)
    return name


def write(folder):
    torch.manual_seed(0)
    state = {xtab_name(name): value for name, value in rtdl_backbone().state_dict().items()}
    torch.save({"state_dict": state}, folder / "iter_2k.ckpt")

    words = ["?", "the", "The", "a", "of", "in", "was", "."]
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    RobertaModel(RobertaConfig(vocab_size=len(words), **sizes)).save_pretrained(
        folder / "roberta-base"
    )
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "roberta-base" / "tokenizer.json"))

    for kind, classes in {"clf": 10, "reg": 0}.items():
        config = {
            "emsize": 24,
            "nlayers": 1,
            "nhead": 2,
            "max_num_classes": classes,
            "num_buckets": 50,
        }
        state = tabpfn_v2.get_architecture(tabpfn_v2.parse_config(config)[0]).state_dict()
        state = {
            k: torch.randn_like(v) / 5 if k.endswith("weight") else v for k, v in state.items()
        }
        if not classes:
            state["criterion.borders"] = torch.linspace(-3, 3, 51)
            state["criterion.losses_per_bucket"] = torch.zeros(50)
        torch.save({"state_dict": state, "config": config}, folder / FILES[kind])

    for file, classes in zip(tabicl.FILES, (10, 0), strict=True):
        config = {"max_classes": classes, "embed_dim": 8, "col_num_inds": 4, "zero_init": False}
        for part in ("col", "row", "icl"):
            config |= {f"{part}_num_blocks": 1, f"{part}_nhead": 2}
        torch.save({"state_dict": TabICL(**config).state_dict(), "config": config}, folder / file)

    (folder / "bert-base-uncased").mkdir()
    letter_tokenizer().save(str(folder / "bert-base-uncased" / "tokenizer.json"))
    return folder


def letter_tokenizer():
    """Each letter or digit is a token. [PAD] and [UNK] have BERT's ids."""
    letters = string.ascii_lowercase + string.digits
    words = ["[PAD]", *(f"[unused{i}]" for i in range(99)), "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    words += [*letters, *(f"##{letter}" for letter in letters)]
    tokenizer = Tokenizer(models.WordPiece({word: i for i, word in enumerate(words)}))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer
