"""Accuracy on held-out pages. Never tune on their text, fonts, sizes, themes or seeds."""

import numpy as np
import pytest

from tests.ocr import pages

ENGLISH = """
The harbour office opens at 7:30 on weekdays, and the first ferry leaves twenty minutes later.
Passengers with bicycles should board through Gate B, where a steward will check each ticket.
During winter the timetable shrinks to 14 crossings a day; storms may cancel more. Did you lose
luggage? Write to desk@ferry.test or call 555-0142 (quote voyage 3096). Coffee costs $2.75,
children under six travel free, and dogs must stay on the lower deck. Our newest vessel,
Juniper, carries 480 people and uses 62% less fuel than the ship she replaced. Thank you for
keeping the gangway clear while heavy freight is loaded.
"""
CHINESE = """
图书馆 每天 早上 八点 开门 ， 周末 延长 到 晚上 九点 。 读者 凭 借书证 最多 可以 借阅 15 本
图书 ， 期限 为 四周 。 逾期 归还 需要 缴纳 少量 费用 ； 遗失 资料 应当 照价 赔偿 。 二楼
阅览室 提供 免费 茶水 、 电源 和 安静 的 座位 。 儿童 必须 由 家长 陪同 ， 禁止 携带 宠物
进入 大厅 。 春季 讲座 的 主题 包括 历史 、 天文 、 摄影 与 传统 音乐 ， 欢迎 社区 居民 提前
预约 。 去年 我们 接待 了 7204 位 访客 。
"""

HELD_OUT = {
    "English": (
        ENGLISH,
        [
            ("Liberation Sans", 12, "paper"),
            ("Liberation Sans:bold", 14, "night"),
            ("Liberation Serif", 16, "paper"),
            ("Liberation Mono", 14, "night"),
            ("DejaVu Serif", 18, "night"),
        ],
    ),
    "Chinese": (
        CHINESE,
        [
            ("Noto Serif CJK SC", 14, "paper"),
            ("Noto Serif CJK SC:bold", 18, "night"),
            ("Noto Serif CJK SC", 16, "night"),
            ("Noto Sans Mono CJK SC", 12, "paper"),
        ],
    ),
}


@pytest.mark.parametrize("language", HELD_OUT)
def test_recall_and_precision(engine, language):
    prose, styles = HELD_OUT[language]
    rendered = [pages.render(prose, *style, seed) for seed, style in enumerate(styles, 7000)]
    readings = [[text for text, _, _ in engine.read(np.asarray(page.image))] for page in rendered]
    recall, precision, missed, invented = pages.score(rendered, readings)
    words = sum(pages.count_words(page.texts, page.vocabulary).total() for page in rendered)
    print(f"{language}: {words} words, recall {recall:.1%}, precision {precision:.1%}")
    assert recall >= 0.97, missed
    assert precision >= 0.95, invented
