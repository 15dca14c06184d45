"""The kinds of block. A study is a list of blocks. To add a kind, subclass `Block` in a module, and list it here."""

from typing import get_args

from plaxium.study.blocks.base import Block
from plaxium.study.blocks.explore import ExploreBlock
from plaxium.study.blocks.page import PageBlock
from plaxium.study.blocks.quiz import QuizBlock
from plaxium.study.blocks.rate import RateBlock
from plaxium.study.blocks.sample import SampleBlock
from plaxium.study.blocks.screen_out import ScreenOutBlock
from plaxium.study.blocks.survey import SurveyBlock
from plaxium.study.blocks.trials import TrialsBlock

__all__ = ["BLOCK_KINDS", "AnyBlock", "Block"]

AnyBlock = PageBlock | SurveyBlock | QuizBlock | SampleBlock | ExploreBlock | RateBlock | TrialsBlock | ScreenOutBlock

BLOCK_KINDS: dict[str, type[AnyBlock]] = {
    get_args(kind.model_fields["kind"].annotation)[0]: kind for kind in get_args(AnyBlock)
}
